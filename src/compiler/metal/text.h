#pragma once

#include <string>

#include "compiler/metal_request.h"
#include "compiler/source.h"

namespace metalloid::compiler::metal {

/// MSL for Apple's compiler that holds the kernel with this name.
std::string text_for(const msl::SourceInput& input, const std::string& name,
                     const Constants& constants,
                     const msl::MetalRequest& request);

}  // namespace metalloid::compiler::metal
