#include "fuzz/harness.h"

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

void metalloid::fuzz::require(bool holds, const char* claim) {
  if (!holds) {
    std::fprintf(stderr, "It is not true that %s.\n", claim);
    std::abort();
  }
}

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  // libFuzzer counts only wall time. This ends it in good order at `ulimit -t`.
  std::signal(SIGXCPU, [](int) { std::raise(SIGUSR1); });
  metalloid::fuzz::set_up();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  metalloid::fuzz::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
