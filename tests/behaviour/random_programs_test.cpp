#include <algorithm>
#include <fstream>
#include <iostream>

#include "base/environment.h"
#include "base/format.h"
#include "behaviour/random_kernel.h"
#include "support/fixture.h"
#include "support/full_run.h"

namespace metalloid::test::flow {
namespace {

uint64_t setting(const char* name, uint64_t otherwise) {
  const auto text = environment_variable(name);
  return text ? std::stoull(*text) : otherwise;
}

class RandomPrograms : public DeviceTest {
 protected:
  /// Returns the number of programs that gave the model's results.
  uint64_t check(const RandomKernel& made, uint64_t seed) {
    const Kernel kernel = device().compile(made.source()).kernel("programs");
    uint64_t agreed = 0;
    for (size_t index = 0; index < made.size(); ++index) {
      const std::vector<uint32_t> expected = made.expected(index);
      const auto outcome = all_equal(made.launch(kernel, index), expected);
      if (outcome) {
        ++agreed;
        continue;
      }
      const std::string alone = made.source_of(index);
      const bool fails_alone =
          made.launch(device().compile(alone).kernel("programs"), index) !=
          expected;
      ADD_FAILURE() << formatted(
          "Seed {}, program {} ({}): {}\nAs a kernel of its own it {}:\n{}",
          seed, index, made.launch_text(index), outcome.message(),
          fails_alone ? "fails too" : "passes", alone);
    }
    return agreed;
  }
};
METALLOID_ON_EVERY_DEVICE(RandomPrograms);

// docs/msl.md describes the settings.
TEST_P(RandomPrograms, AgreeWithTheModel) {
  const uint64_t first_seed = setting("METALLOID_RANDOM_SEED", 0);
  const uint64_t total =
      setting("METALLOID_RANDOM_PROGRAMS", is_full_run() ? 80 : 16);
  // It takes four kernels to have every kind.
  const uint64_t each = setting("METALLOID_RANDOM_PER_KERNEL",
                                std::min<uint64_t>(10, (total + 3) / 4));
  const auto folder = environment_variable("METALLOID_RANDOM_KEEP");
  ASSERT_TRUE(total > 0 && each > 0);
  const uint64_t kernels = (total + each - 1) / each;
  for (uint64_t i = 0; i < std::min<uint64_t>(kernels, 4); ++i) {
    will_compile(RandomKernel(first_seed + i, each).source());
  }
  uint64_t agreed = 0;
  for (uint64_t i = 0; i < kernels; ++i) {
    const uint64_t seed = first_seed + i;
    const RandomKernel made(seed, std::min(each, total - i * each));
    if (folder) {
      EXPECT_TRUE(std::ofstream(formatted("{}/{}.metal", *folder, seed))
                  << made.source());
    }
    try {
      agreed += check(made, seed);
    } catch (const Error& error) {
      ADD_FAILURE() << "Seed " << seed << ": " << error.what();
    }
  }
  std::cout << formatted("{} of {} programs agree on {}, from seed {}\n",
                         agreed, total, GetParam(), first_seed);
  EXPECT_EQ(agreed, total);
}

TEST_P(RandomPrograms, ALoopSeesThatItsBodyHasTurnedDivergent) {
  constexpr uint64_t seed = 950604;
  EXPECT_EQ(check(RandomKernel(seed, 10), seed), 10U);
}

}  // namespace
}  // namespace metalloid::test::flow
