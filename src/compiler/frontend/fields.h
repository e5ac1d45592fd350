#pragma once

#include <clang/AST/ASTContext.h>

#include <vector>

#include "compiler/entry.h"

namespace metalloid::compiler {

/// The scalars in a record or a matrix, in order. A union or a bit-field is
/// opaque bytes. None for any other type, or for one with thousands of fields.
std::vector<msl::Field> fields_of(clang::ASTContext& context,
                                  clang::QualType type);

}  // namespace metalloid::compiler
