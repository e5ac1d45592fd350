#pragma once

#include <string>
#include <vector>

#include "msl/kernels.h"
#include "msl/metal/request.h"

namespace metalloid::msl {

/// MSL for Apple's compiler, from the preprocessed source. Throws Fault.
std::string metal_text(const Program& program, const KernelSite& site,
                       const MetalRequest& request);

std::vector<FunctionConstant> function_constants_of(const Program& program);

}  // namespace metalloid::msl
