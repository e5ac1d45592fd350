#pragma once

#include <string_view>

namespace clang {
class FunctionDecl;
class Sema;
}  // namespace clang

namespace metalloid::compiler::check {

/// Starts the name of each `V f(V operand)`. It gives its
/// operand, which is that of arithmetic on vectors of signed integers.
inline constexpr std::string_view signed_mark = "__check_signed.";

/// Starts the annotation of a local that has no value or holds an array. Its
/// name follows. The arguments are its size, that of its elements, its
/// __rt::Form, and whether it starts with no value.
inline constexpr std::string_view local_mark = "local:";

/// Adds to a function what its IR would not show: those two marks, and a call
/// of
/// `__check_return()` in each `return` with no value.
void mark_source(clang::Sema& sema, clang::FunctionDecl& function);

}  // namespace metalloid::compiler::check
