#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "metalloid/limits.h"

/// A profile is another device's limits, as a JSON file (docs/profiles.md).
namespace metalloid {

/// Those that are built in.
std::vector<std::string> profile_names();

/// A built-in profile, or a file if the name has a slash or ends in ".json". An
/// unknown name or a bad file is an ArgumentError.
Limits profile_limits(std::string_view name_or_path);

}  // namespace metalloid
