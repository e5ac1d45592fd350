#pragma once

#include <clang/AST/ASTContext.h>

#include "compiler/entry.h"

namespace metalloid::compiler {

/// The size, alignment and scalars of a type. All but `is_enabled`.
msl::ParameterType described(clang::ASTContext& context, clang::QualType type);

/// Whether some of its bytes may hold no value.
bool may_have_padding(const msl::ParameterType& type);

}  // namespace metalloid::compiler
