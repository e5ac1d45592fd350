// cache_probe DEVICE [FOLDER EXPRESSION]...
// Runs each probe with that cache folder, and prints the log and its results.
#include <cstdio>
#include <cstdlib>

#include "probe.h"

// NOLINTBEGIN(concurrency-mt-unsafe)
int main(int argc, char** argv) {
  try {
    setenv("METALLOID_LOG", "1", 1);
    const auto device = metalloid::Device::open(argv[1]);
    for (int word = 2; word + 1 < argc; word += 2) {
      setenv("METALLOID_CACHE_DIR", argv[word], 1);
      const auto out = metalloid::test::launch_probe(device, argv[word + 1])
                           .to_vector<int>();
      std::printf("= %d %d %d\n", out[0], out[1], out[2]);
    }
    return 0;
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}
// NOLINTEND(concurrency-mt-unsafe)
