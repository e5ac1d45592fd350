#pragma once

#include "msl/lower/context.h"
#include "msl/syntax/statements.h"

// A SIMD operation works on the lanes that structured control flow makes
// active. These mark that structure for the target; see prelude/README.md.

namespace metalloid::msl {

/// Marks the branches and loops of a function's body.
void mark_flow(Statement& body, const Context& context);

/// Whether the part of an expression that only some lanes run needs marks.
bool needs_flow(NodeSpan conditional_part, const Context& context);

/// The expression that holds such parts, and one of the parts.
Nodes in_flow(NodeSpan expression, const Context& context);
Nodes in_arm(int number, NodeSpan part);

}  // namespace metalloid::msl
