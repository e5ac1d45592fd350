#pragma once

#include "msl/lower/context.h"

namespace metalloid::msl {

/// Whether a member's name could pick several components: `xy`, `bgra`.
bool is_swizzle(const Node& member);

/// Turns `zw` into `w` if `.x` follows it at `index`, and so on. Returns the
/// index after the selections that it took in.
size_t compose_swizzles(Node& member, NodeSpan nodes, size_t index,
                        const Context& context);

/// `v.xy[0]` for `(v.xy)[0]`, so that the swizzle is seen to be a target.
Nodes without_swizzle_parentheses(NodeSpan target);

/// `object.xy` or `object->xy`, as a value or as the target of an assignment.
Nodes lower_swizzle(NodeSpan object, const Node& access, const Node& member,
                    bool is_target, const Context& context);

}  // namespace metalloid::msl
