#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace metalloid::msl {

/// A sentence, with no full stop, that lists a source's nearest kernel names.
std::string suggest_kernels(std::string_view wanted,
                            const std::vector<std::string>& names);

}  // namespace metalloid::msl
