#pragma once

#include "msl/reach.h"

namespace metalloid::msl {

/// Throws Fault, naming the feature, if the reached code uses one that cannot
/// be translated faithfully.
void refuse_unsupported(const Reach& reach, const Program& program);

}  // namespace metalloid::msl
