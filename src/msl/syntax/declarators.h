#pragma once

#include <cstdint>

#include "msl/syntax/tree.h"

// What can be seen of declarations before template arguments are grouped.

namespace metalloid::msl {

/// What a pair of brackets holds.
enum class Contents : uint8_t { other, scope, record, enumeration, code };

/// Those of the group at `index`, in a list that holds `outer`.
Contents contents_of(NodeSpan nodes, size_t index, Contents outer);

bool is_namespace_body(NodeSpan nodes, size_t index);

/// Follows the statements of one list, to tell where they declare variables.
class Declarators {
 public:
  Declarators(NodeSpan nodes, Contents contents)
      : nodes_(nodes), contents_(contents) {}

  /// Whether a variable has the name at `index`. It takes every index in turn.
  /// `depth` counts the angles that are open there.
  bool is_variable(size_t index, int depth);

 private:
  NodeSpan nodes_;
  Contents contents_;
  int depth_ = 0;
  bool is_declaration_ = false;
  bool is_template_ = false;
};

}  // namespace metalloid::msl
