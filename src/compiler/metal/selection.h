#pragma once

#include <vector>

#include "compiler/frontend/parsed_kernel.h"

namespace metalloid::compiler::metal {

/// The kernel's definition, which is its template's if it is an instantiation.
const clang::FunctionDecl& definition_of(const ParsedKernel& kernel);

/// The index in Tokens::declarations() of the one at this place.
size_t declaration_at(const Unit& unit, clang::SourceLocation location);

/// For each of Tokens::declarations(), whether a text for this kernel keeps it.
/// One faulty function fails a whole library on Metal, so the other kernels go,
/// and so do the functions that nothing left can look up. If the kernel
/// `is_replaced`, it goes too, but all that its definition needs stays.
std::vector<bool> declarations_for(const ParsedKernel& kernel,
                                   const std::string& name, bool is_replaced);

}  // namespace metalloid::compiler::metal
