#pragma once

#include <clang/Basic/SourceManager.h>
#include <clang/Sema/Sema.h>
#include <llvm/ADT/DenseSet.h>

#include "compiler/frontend/function_constants.h"

namespace metalloid::compiler {

/// What the intercepted functions share. Clang gives them no way to carry it,
/// so they find it as the one that this thread made last.
class Dialect {
 public:
  Dialect(clang::LangOptions& language, const Constants& values);
  ~Dialect();
  Dialect(const Dialect&) = delete;
  Dialect& operator=(const Dialect&) = delete;

  static Dialect& current();

  /// Whether Clang is generating IR on this thread.
  static bool is_emitting();

  clang::LangOptions& language;
  FunctionConstants constants;
  bool emits = false;

  /// The `*` or `&` of each pointer or reference that is written `thread`.
  llvm::DenseSet<clang::SourceLocation> thread_sigils;

  /// The names of the aliases for a type that is written `thread`.
  llvm::DenseSet<clang::SourceLocation> thread_aliases;

 private:
  Dialect* outer_;
};

inline bool has_space(clang::QualType type) {
  return !type.isNull() && type.getAddressSpace() != clang::LangAS::Default;
}

inline bool is_in_library(const clang::Sema& sema,
                          clang::SourceLocation location) {
  return sema.getSourceManager().isInSystemHeader(location);
}

/// The instantiation of one of the library's class templates, or null.
const clang::ClassTemplateSpecializationDecl* as_library_class(
    clang::QualType type, llvm::StringRef name);

/// The vector that a packed vector stands for, or else a null type.
clang::QualType unpacked_type(clang::ASTContext& context, clang::QualType type);

/// A call of the library's `__msl_make<vector>`. Null after an error.
clang::Expr* make_vector(clang::Sema& sema, clang::QualType vector,
                         clang::MultiExprArg parts,
                         clang::SourceLocation location);

}  // namespace metalloid::compiler
