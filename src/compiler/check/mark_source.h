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

/// A function that is called just before `++` or `--` on such a vector.
inline constexpr std::string_view step_mark = "__check_step";

/// Starts the annotation of a local that has no value or holds an array. Its
/// name follows. The arguments are its size, that of its elements, its
/// __rt::Form, and whether it starts with no value.
inline constexpr std::string_view local_mark = "local:";

/// Adds to a function what its IR would not show: those marks, a call of
/// `__check_return()` in each `return` with no value, and one of
/// `__check_signed_scan()` on each `int` that is scanned as unsigned.
void mark_source(clang::Sema& sema, clang::FunctionDecl& function);

}  // namespace metalloid::compiler::check
