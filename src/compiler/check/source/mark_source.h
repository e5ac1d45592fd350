#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/check/variables.h"

namespace clang {
class FunctionDecl;
class Sema;
}  // namespace clang

/// What a function's IR would not show is marked in its AST. Most marks are
/// calls that give their first operand back.
namespace metalloid::compiler::check {

/// Starts the name of each `V f(V operand)`, for an operand of arithmetic on
/// vectors of signed integers.
inline constexpr std::string_view signed_mark = "__check_signed.";

/// A function that is called just before `++` or `--` on such a vector.
inline constexpr std::string_view step_mark = "__check_step";

/// Starts the name of each `I f(I operand)`, for a cast to fewer bits that the
/// source spells out.
inline constexpr std::string_view cast_mark = "__check_cast.";

/// `T* f(T* start, long row, long size)`: a pointer into a local or a member.
inline constexpr std::string_view part_mark = "__check_part";

/// Starts the name of each `I f(I index, long extent, long kind)`, for an
/// `operator[]` of the library. `kind` is 'v' for a vector.
inline constexpr std::string_view index_mark = "__check_index.";

/// `ushort f(ushort lane, long width)`: a lane or a distance, in a shuffle.
inline constexpr std::string_view lane_mark = "__check_lane";

/// Start the annotations of a local that has no value at first, and of a
/// constructor that may leave members without. A row follows.
inline constexpr std::string_view local_mark = "local:";
inline constexpr std::string_view constructor_mark = "constructor:";

struct SourceFacts {
  /// From row 1 on.
  std::vector<VariableFacts> variables;

  /// Of what the parameters of the last function point to, by their names.
  std::map<std::string, std::string> parameter_bits;

  __rt::Row add(VariableFacts facts) {
    variables.push_back(std::move(facts));
    return static_cast<__rt::Row>(variables.size());
  }
};

/// Adds the marks for arithmetic and lanes, a call of `__check_return()` in
/// each `return` with no value, and one of `__check_signed_scan()` on each
/// `int` that is scanned as unsigned.
void mark_operations(clang::Sema& sema, clang::FunctionDecl& function);

/// Adds the marks for locals, parts and indices.
void mark_variables(clang::Sema& sema, clang::FunctionDecl& function,
                    SourceFacts& facts);

}  // namespace metalloid::compiler::check
