#pragma once

#include "msl/lower/context.h"
#include "msl/syntax/statements.h"

// A SIMD operation works on the lanes that structured control flow makes
// active. These mark that structure for the target; see prelude/README.md.

namespace metalloid::msl {

/// On CUDA the active lanes are a register of the entry point, which only code
/// that is inlined there can name.
inline bool must_inline(const Context& context) {
  return context.target == Target::cuda && context.effects.overall().simd;
}

/// The kinds of jump that leave a statement.
struct Jumps {
  bool returns = false;
  bool breaks = false;
  bool continues = false;

  bool any() const { return returns || breaks || continues; }
};

Jumps jumps_of(const Statement& statement);
Effects effects_of(const Statement& statement, const Context& context);

/// Marks the branches, loops and jumps of a function's body.
void mark_flow(Statement& body, const Context& context);

/// Whether the part of an expression that only some lanes run needs marks.
bool needs_flow(NodeSpan conditional_part, const Context& context);

/// The marked form of `condition rest`, where `rest` starts with ?, && or ||.
Nodes marked_expression(NodeSpan condition, NodeSpan rest);

}  // namespace metalloid::msl
