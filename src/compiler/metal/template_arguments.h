#pragma once

#include <string>

#include "compiler/frontend/unit.h"

namespace metalloid::compiler::metal {

/// All the arguments of an instantiation, those that were deduced too, as MSL
/// that means the same in any scope: `< float, metal::vec< uint, 2 > >`. Throws
/// CompileError for one that has no name.
std::string template_arguments_of(Unit& unit,
                                  const clang::FunctionDecl& instantiation);

}  // namespace metalloid::compiler::metal
