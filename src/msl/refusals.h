#pragma once

#include "msl/reach.h"

namespace metalloid::msl {

/// Throws Fault, naming the feature, if the reached code uses one that cannot
/// be translated faithfully. `reference` is the kernel's `f` or `f<float>`.
void refuse_unsupported(NodeSpan reference, const Reach& reach,
                        const Program& program);

/// Throws Fault if the name is that of a vertex function or the like.
void refuse_other_stage(std::string_view name, const Program& program);

}  // namespace metalloid::msl
