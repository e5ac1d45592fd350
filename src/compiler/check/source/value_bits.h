#pragma once

#include <clang/AST/ASTContext.h>

#include <string>

namespace metalloid::compiler::check {

/// For each byte of a type, the bits that hold a value and are no padding.
/// Empty if all do. A union has those that all its members have.
std::string value_bits_of(const clang::ASTContext& context,
                          clang::QualType type);

}  // namespace metalloid::compiler::check
