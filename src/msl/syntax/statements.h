#pragma once

#include <cstdint>
#include <vector>

#include "msl/syntax/tree.h"

namespace metalloid::msl {

struct Statement {
  enum class Kind : uint8_t {
    /// An expression, declaration or jump: `head` is all of it.
    simple,
    block,
    /// `head` is `if (...)`; the children are one or two blocks.
    branch,
    /// `head` is any pragmas, then `for (...)`, `while (...)` or `do`.
    loop,
    /// `head` is `switch (...)`.
    selection,
    /// `case 1:` or `default:`. It stands before what it labels.
    label,
  };

  Kind kind = Kind::simple;
  Nodes head;

  /// The bodies of branches, loops and selections are always blocks.
  std::vector<Statement> children;

  /// The `while (...);` of a `do`.
  Nodes tail;
};

/// A function's body, as a block. Pragmas that precede no loop are dropped.
Statement parse_block(NodeSpan nodes);

/// The inverse: a block gives one braces node.
Nodes flatten(Statement statement);

}  // namespace metalloid::msl
