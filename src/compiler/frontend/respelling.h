#pragma once

#include <clang/AST/Attr.h>

#include <vector>

#include "compiler/frontend/tokens.h"

namespace metalloid::compiler {

/// A run of tokens that the parser is not to see.
struct Omission {
  TokenRange range;

  /// A function's body leaves braces that trap.
  bool is_body = false;
};

/// The tokens as Clang's parser takes them. Only MSL's keywords and attributes
/// change: an address space becomes OpenCL's, and `kernel` or `[[buffer(0)]]`
/// an annotation. The omissions are in order, and do not overlap. Words that
/// MSL lacks are reported as errors.
std::vector<clang::Token> respelt(const Tokens& tokens,
                                  llvm::ArrayRef<Omission> omissions,
                                  clang::Preprocessor& preprocessor);

/// MSL's attribute of this name on the declaration, or null.
const clang::AnnotateAttr* attribute_of(const clang::Decl& declaration,
                                        llvm::StringRef name);

/// Empty for an annotation that is none of MSL's attributes.
llvm::StringRef name_of(const clang::AnnotateAttr& attribute);

/// The text of its `[[host_name]]`.
std::optional<llvm::StringRef> host_name_of(const clang::Decl& declaration);

}  // namespace metalloid::compiler
