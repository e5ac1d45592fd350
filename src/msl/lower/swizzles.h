#pragma once

#include "msl/lower/context.h"

namespace metalloid::msl {

/// Whether a member's name could pick several components: `xy`, `bgra`.
bool is_swizzle(const Node& member);

/// `object.xy` or `object->xy`, as a value or as the target of an assignment.
Nodes lower_swizzle(NodeSpan object, const Node& access, const Node& member,
                    bool is_target, const Context& context);

}  // namespace metalloid::msl
