#pragma once

#include <string_view>
#include <vector>

#include "backend/backend.h"

namespace metalloid::detail {

/// The process's one back end of this name, which is never closed.
backend::Backend& backend_named(std::string_view name);

/// Best first.
std::vector<DeviceInfo> describe_backends();

}  // namespace metalloid::detail
