#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace metalloid {

/// A variable that is set but empty counts as not set.
inline std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  if (value == nullptr || *value == '\0') {
    return std::nullopt;
  }
  return value;
}

}  // namespace metalloid
