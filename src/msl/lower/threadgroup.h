#pragma once

#include "msl/syntax/tree.h"

namespace metalloid::msl {

/// True for `threadgroup float a[4];`, false for `threadgroup float* p;`.
bool declares_threadgroup_storage(NodeSpan statement);

enum class GroupStorage : uint8_t {
  /// The statement is in no branch or loop.
  outermost,
  in_block,
  /// It is outermost in a function that runs once for the whole group.
  in_frame,
};

/// Turns each such variable into a reference to the group's raw storage.
Nodes lower_threadgroup_storage(NodeSpan statement, GroupStorage where);

}  // namespace metalloid::msl
