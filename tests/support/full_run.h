#pragma once

#include <cstdlib>
#include <string_view>

namespace metalloid::test {

/// The full run adds the tests with "Slow" in their name, and compiles every
/// kernel for CUDA where there is no GPU to run it.
inline bool is_full_run() {
  const char* value = std::getenv("METALLOID_TEST_FULL");
  return value != nullptr && std::string_view(value) == "1";
}

}  // namespace metalloid::test
