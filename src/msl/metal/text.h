#pragma once

#include <string>

#include "msl/kernels.h"
#include "msl/metal/request.h"

namespace metalloid::msl {

/// MSL for Apple's compiler, from the preprocessed source. Throws Fault.
std::string metal_text(const Program& program, const KernelSite& site,
                       const MetalRequest& request);

}  // namespace metalloid::msl
