#pragma once

// For the project's own layers. Any release may change or remove it.

#include <string>

#include "metalloid/kernel.h"

namespace metalloid::detail {

/// Equal, in any process, only for kernels of one source, name, options,
/// constants and device.
std::string identity_of(const Kernel& kernel);

}  // namespace metalloid::detail
