#pragma once

#include "msl/lower/context.h"
#include "msl/metal/request.h"

namespace metalloid::msl {

bool is_function_constant(const Declaration& declaration);

std::vector<FunctionConstant> function_constants_of(const Program& program);

/// The function constants that the reached code reads, and those of which it
/// asks whether they have a value.
struct ConstantUses {
  explicit ConstantUses(const Context& context);

  NameSet read;
  NameSet queried;
};

/// Throws ArgumentError for a constant that the source does not declare, and
/// for one that the reached code needs and was not given.
void check_function_constants(const Context& context);

/// The constant as a constexpr variable. Nothing if it has no value and so no
/// use. Throws ArgumentError for a value that its type cannot hold.
Nodes lower_function_constant(const Declaration& constant,
                              const ConstantUses& uses, const Context& context);

/// Answers each `is_function_constant_defined(name)`.
void answer_constant_queries(Nodes& nodes, const Context& context);

}  // namespace metalloid::msl
