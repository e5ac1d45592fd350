#pragma once

#include "msl/reach.h"

namespace metalloid::msl {

/// Throws Fault where the reached code uses a name of CUDA's or C's that it
/// never declares. NVRTC declares them all, so it alone would accept the code.
void refuse_foreign_names(const Reach& reach, const Program& program);

}  // namespace metalloid::msl
