#include <filesystem>

#include "kernels.h"
#include "support/fixture.h"
#include "support/private_cache.h"

namespace metalloid::test {
namespace {

class Tune : public DeviceTest {
 protected:
  /// Not the shared library, whose kernels keep another test's folder.
  Kernel kernel(std::string_view name, const DeviceOptions& limits = {}) const {
    return compile(measured_source, {}, limits).kernel(name);
  }

  static uint64_t chosen(const Kernel& kernel, uint64_t threads) {
    return kernel.plan(Threads(threads), any_group_size).group_size.x;
  }

  PrivateCache cache;
};
METALLOID_ON_EVERY_DEVICE(Tune);

TEST_P(Tune, LeavesItsArgumentsAloneAndShowsProgress) {
  const Kernel saxpy = kernel("saxpy");
  const std::vector<float> values = Random(1).floats(5000);
  const Array y = upload(values);
  uint64_t calls = 0;
  const auto count = [&](const TuneCandidate&, uint64_t done, uint64_t total) {
    EXPECT_EQ(done, ++calls);
    EXPECT_LE(done, total);
  };
  const TuneResult result =
      saxpy.tune(saxpy.plan(Threads(5000)), {y, y, 2.0}, {.progress = count});
  EXPECT_TRUE(all_equal(y, values));
  EXPECT_EQ(calls, result.candidates.size());
  EXPECT_GT(calls, 30U);
  for (const TuneCandidate& candidate : result.candidates) {
    EXPECT_GT(candidate.seconds, 0) << to_string(candidate);
  }
  EXPECT_LE(result.seconds, result.initial_seconds);
  EXPECT_EQ(saxpy.plan(Threads(5000)).group_size, result.plan.group_size);
}

TEST_P(Tune, KeepsTheWinnerForItsKernelDeviceAndClassOfGrid) {
  const Kernel picky = kernel("picky");
  const Array y = poisoned<uint32_t>(200);
  const Plan plan = picky.plan(Threads(200), any_group_size);
  EXPECT_TRUE(
      throws<LaunchError>([&] { picky.tune(plan, {y, 0}); },
                          {{"auto", "dispatch_threads_per_threadgroup"}}));
  const TuneResult result = picky.tune(
      plan, {y, 0}, {.outputs = {"y"}, .allows_any_group_size = true});
  EXPECT_EQ(result.plan.group_size.x, 96U) << to_string(result);
  EXPECT_EQ(result.storage_problem, "");
  EXPECT_EQ(chosen(picky, 129), 96U);
  EXPECT_EQ(chosen(kernel("picky"), 256), 96U);
  EXPECT_NE(chosen(picky, 257), 96U);
  EXPECT_NE(chosen(kernel("fussy"), 200), 96U);
  EXPECT_EQ(chosen(kernel("picky", {.max_group_size = 64}), 200), 64U);
  EXPECT_EQ(chosen(kernel("picky", {.max_threads_per_axis = 32}), 200), 32U);
  EXPECT_EQ(picky.plan(Threads(200), GroupSize(50)).group_size.x, 50U);
  EXPECT_TRUE(throws<LaunchError>([&] { picky.plan(Threads(200)); }));

  // Under another path, the folder is read as a new process would read it.
  clear_cache();
  const std::string moved = cache.parent.file("moved");
  std::filesystem::rename(cache.path, moved);
  const ScopedVariable folder("METALLOID_CACHE_DIR", moved);
  EXPECT_EQ(chosen(kernel("picky"), 200), 96U);
  const ScopedVariable off("METALLOID_CACHE", "0");
  EXPECT_NE(chosen(kernel("picky"), 200), 96U);
}

TEST_P(Tune, RejectsAFasterSizeThatChangesTheResult) {
  const Kernel fussy = kernel("fussy");
  const TuneResult result =
      fussy.tune(fussy.plan(Threads(2048), GroupSize(256)),
                 {poisoned<uint32_t>(2048)}, {.allows_any_group_size = true});
  for (const TuneCandidate& candidate : result.candidates) {
    const uint64_t size = candidate.group_size.x;
    const bool has_small_group = size < 256 || (2048 - 1) % size + 1 < 256;
    EXPECT_EQ(candidate.rejection.starts_with("'y' changes"), has_small_group)
        << to_string(candidate);
    EXPECT_NE(candidate.seconds.has_value(), has_small_group);
  }
  EXPECT_GE(result.plan.group_size.x, 256U);
}

TEST_P(Tune, StoresNothingForALaunchThatItRefuses) {
  const Kernel twice = kernel("twice");
  const Array x = upload(Random(2).floats(100));
  const Array y = poisoned<float>(100);
  EXPECT_TRUE(throws<CheckError>(
      [&] { twice.tune(twice.plan(Threads(99)), {y, x}, {.outputs = {"y"}}); },
      {{"[tune]", "unwritten"}, 99, 100}));
  EXPECT_TRUE(throws<LaunchError>(
      [&] { twice.tune(twice.plan(Threads(0)), {y, x}); }, {{"empty"}}));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { twice.tune(twice.plan(Threads(100)), {y}); }));
  EXPECT_EQ(cache_info().tuning_results, 0U);
}

}  // namespace
}  // namespace metalloid::test
