#pragma once

#include <optional>
#include <string>

namespace metalloid::cache {

/// METALLOID_CACHE_DIR, else the platform's folder for a user's caches. Nothing
/// for a user with no home. It is looked up at each call, and may not exist.
std::optional<std::string> folder_path();

/// False under METALLOID_CACHE=0.
bool is_enabled();

/// folder_path(), if the cache is enabled.
std::optional<std::string> active_folder_path();

}  // namespace metalloid::cache
