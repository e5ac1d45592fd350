#pragma once

#include <string_view>

namespace metalloid {

/// "0.1.0".
std::string_view version();

}  // namespace metalloid
