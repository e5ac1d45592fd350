#pragma once

#include "msl/lower/context.h"

// Where a float becomes an integer with no cast, MSL gives 0 for NaN and C++
// gives anything. These mark each such place that has a type to name, and the
// target's compiler finds out whether a conversion happens there.

namespace metalloid::msl {

/// Whether the nodes name an object, as `a.b[i]` and `*p` do. `int a` does not.
bool is_object(NodeSpan nodes, const Scope& scope);

/// Whether a cast to this type may be one to an integer.
bool may_spell_integer(NodeSpan type, const Scope& scope);

/// The type of `const T name`, if it is or might turn out to be an integer.
Nodes integer_type_declared(NodeSpan declarator, const Scope& scope);

/// The same for the result of the enclosing function.
Nodes integer_result_type(const Scope& scope);

/// The same for a parameter, if all functions of that name agree on it.
Nodes integer_parameter_type(const Node& callee, size_t position,
                             const Scope& scope);

enum class Conversion : uint8_t {
  /// The value is converted.
  plain,
  /// As for `+=`: the result of an operation with the value is.
  compound,
};

/// `value`, marked as one that goes to `type`. With no type it is unchanged.
Nodes converted(Nodes type, Nodes value, const Scope& scope,
                Conversion conversion = Conversion::plain);

}  // namespace metalloid::msl
