#pragma once

#include <optional>

#include "msl/lower/context.h"

// Metal evaluates arguments and operands from the left. g++ starts from the
// right, and an operator on halves or vectors is a call here.

namespace metalloid::msl {

/// Code that is not lowered yet, in two parts.
struct Sequenced {
  /// Declarations that evaluate some of the operands, in order.
  Nodes steps;

  /// The code, with those operands replaced by names.
  Nodes rest;
};

/// Whether evaluating the nodes may change a variable or memory.
bool may_change_state(NodeSpan nodes, const Context& context);

/// For operands with arithmetic or comparisons between them. Nothing where
/// their order cannot matter.
std::optional<Sequenced> sequence_operands(NodeSpan nodes, const Scope& scope);

/// The same for the arguments of a call.
std::optional<Sequenced> sequence_arguments(const Node& callee,
                                            NodeSpan arguments,
                                            const Scope& scope);

/// Whether a function of this name may return a reference to a temporary.
bool may_return_argument(const Node& callee, const Context& context);

}  // namespace metalloid::msl
