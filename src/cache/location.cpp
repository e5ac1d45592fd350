#include "cache/location.h"

#include "base/environment.h"

namespace metalloid::cache {

std::optional<std::string> folder_path() {
  if (auto chosen = environment_variable("METALLOID_CACHE_DIR")) {
    return chosen;
  }
  // The XDG specification says to ignore a relative path.
  const auto base = environment_variable("XDG_CACHE_HOME");
  if (base && base->starts_with('/')) {
    return *base + "/metalloid";
  }
  const auto home = environment_variable("HOME");
  if (!home) {
    return std::nullopt;
  }
#ifdef __APPLE__
  return *home + "/Library/Caches/metalloid";
#else
  return *home + "/.cache/metalloid";
#endif
}

bool is_enabled() { return environment_variable("METALLOID_CACHE") != "0"; }

std::optional<std::string> active_folder_path() {
  return is_enabled() ? folder_path() : std::nullopt;
}

}  // namespace metalloid::cache
