#pragma once

#include "msl/lower/context.h"

namespace metalloid::msl {

/// `=`, `+=` and the like.
bool is_assignment(const Node& node);

/// `x` of `((x))`.
NodeSpan without_parentheses(NodeSpan nodes);

/// Gives conversions, division, shifts, swizzles, `?:` and the order of
/// operands their meaning in MSL. It takes expressions, declarations or a mix,
/// and leaves alone what it does not recognise.
Nodes lower_expressions(NodeSpan nodes, const Scope& scope);

/// The same for the initialiser of a variable outside any function, which the
/// compiler evaluates: only casts and swizzles change.
Nodes lower_constant_expressions(NodeSpan nodes, const Scope& scope);

/// The brackets that initialise a member of this type, or a base if it is
/// empty.
Node lower_initialiser(const Node& arguments, Nodes type, const Scope& scope);

}  // namespace metalloid::msl
