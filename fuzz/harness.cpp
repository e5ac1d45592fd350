#include "fuzz/harness.h"

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <span>

#include "base/numerals.h"

namespace {

// libFuzzer counts only wall time, and leaves flags with two dashes alone.
constexpr std::string_view time_flag = "--cpu-seconds=";
uint64_t max_cpu_seconds = UINT64_MAX;

}  // namespace

void metalloid::fuzz::require(bool holds, const char* claim) {
  if (!holds) {
    std::fprintf(stderr, "It is not true that %s.\n", claim);
    std::abort();
  }
}

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  for (const std::string_view word : std::span(*argv, *argc)) {
    if (word.starts_with(time_flag)) {
      max_cpu_seconds =
          metalloid::parse_unsigned(word.substr(time_flag.size())).value_or(0);
    }
  }
  metalloid::fuzz::set_up();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  metalloid::fuzz::try_input({reinterpret_cast<const char*>(data), size});
  if (static_cast<uint64_t>(std::clock() / CLOCKS_PER_SEC) >= max_cpu_seconds) {
    // libFuzzer then prints its counts and ends.
    std::raise(SIGUSR1);
  }
  return 0;
}
