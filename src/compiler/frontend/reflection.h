#pragma once

#include "compiler/frontend/reach.h"

namespace metalloid::compiler {

/// What the AST says of a kernel; its traits, and which parameters it uses and
/// writes, come from the IR. Throws CompileError for what a launch cannot give.
msl::Entry reflect(ParsedKernel& kernel, const Reach& reach,
                   const std::string& name);

/// Whether it may be a vector, with a value for each axis of the grid.
bool has_axes(msl::BuiltIn built_in);

/// A parameter's tokens, from its first specifier to the end of its declarator.
/// Attributes may be among them.
TokenRange tokens_of(const Unit& unit, const clang::ParmVarDecl& parameter);

}  // namespace metalloid::compiler
