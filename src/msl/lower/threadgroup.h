#pragma once

#include "msl/syntax/tree.h"

namespace metalloid::msl {

/// True for `threadgroup float a[4];`, false for `threadgroup float* p;`.
bool declares_threadgroup_storage(NodeSpan statement);

/// Turns each such variable into a reference to the group's raw storage.
/// `is_outermost` says that the statement is in no branch or loop.
Nodes lower_threadgroup_storage(NodeSpan statement, bool is_outermost);

/// Throws Fault for an alias that would hide such storage.
void refuse_threadgroup_alias(NodeSpan statement);

}  // namespace metalloid::msl
