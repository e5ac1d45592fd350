#include "plan/group_size.h"

#include "plan/checks.h"
#include "plan/planner.h"
#include "runtime/build.h"
#include "runtime/kernel_state.h"
#include "support/fixture.h"

namespace metalloid::test {
namespace {

using planner::volume_of;

Size3 random_grid(Random& random) {
  const auto length = [&] {
    return random.between(1, uint64_t{1} << random.between(0, 14));
  };
  return {length(), length(), length()};
}

TEST(AutomaticSize, IsLegalUnderAnyLimits) {
  Random random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    const planner::KernelFacts kernel = {
        .max_group_size = random.between(1, 1024),
        .preferred_group_size = uint64_t{64} << random.between(0, 3),
        .compute_units = random.between(1, 200)};
    const uint64_t per_axis = random.between(1, 3000);
    const Limits limits = {
        .max_threads_per_axis = {per_axis, per_axis, per_axis},
        .max_group_size = random.between(1, 1024)};
    const planner::Planner planner(kernel, limits);
    const Threads grid(random_grid(random));
    const Plan plan = planner.plan(grid);
    planner.check(plan);
    for (size_t axis = 0; axis < 3; ++axis) {
      ASSERT_LE(plan.group_size[axis], grid[axis]) << to_string(grid);
    }
  }
}

TEST(AutomaticSize, SpreadsASmallGridAndFitsNarrowBuiltIns) {
  planner::KernelFacts kernel = {.preferred_group_size = 512,
                                 .compute_units = 100};
  const auto size_for = [&](uint64_t threads) {
    return planner::automatic_group_size(kernel, {}, {threads}).x;
  };
  EXPECT_EQ(size_for(1'000'000), 512U);
  EXPECT_EQ(size_for(13'000), 128U);
  EXPECT_EQ(size_for(500), 64U);
  kernel.narrow_built_ins = {
      {.quantity = planner::NarrowBuiltIn::Quantity::group_size,
       .max_value = 255}};
  EXPECT_EQ(size_for(1'000'000), 224U);
}

TEST(CandidateSizes, AreFewAndLegal) {
  Random random(2);
  for (int trial = 0; trial < 2000; ++trial) {
    const Size3 grid = random_grid(random);
    const uint64_t most = random.between(1, 1024);
    const std::vector<Size3> sizes = planner::candidate_group_sizes(grid, most);
    ASSERT_FALSE(sizes.empty()) << to_string(grid) << most;
    ASSERT_LE(sizes.size(), 400U) << to_string(grid) << most;
    for (const Size3& size : sizes) {
      ASSERT_TRUE(volume_of(size) >= 1 && volume_of(size) <= most &&
                  size.x <= grid.x && size.y <= grid.y && size.z <= grid.z);
    }
  }
}

TEST(GridClass, RoundsEachAxisUpToAPowerOfTwo) {
  using planner::grid_class;
  EXPECT_EQ(grid_class({513, 3}), grid_class({1024, 4}));
  EXPECT_NE(grid_class({1024}), grid_class({1025}));
  EXPECT_NE(grid_class({1024, 1}), grid_class({1, 1024}));
  EXPECT_EQ(grid_class({Limits::none, 0, 2}), 0x400001U);
}

using AutomaticSizes = DeviceTest;
METALLOID_ON_EVERY_DEVICE(AutomaticSizes);

// A GPU's 65,536 registers hold these 160 values for about 400 threads.
TEST_P(AutomaticSizes, ARegisterHeavyKernelRunsWithNoSizeAndWith1024) {
  constexpr std::string_view source = R"(
    kernel void heavy(device uint* out, device const uint* in, constant uint& rounds,
                      uint id [[thread_position_in_grid]]) {
      uint live[160];
      #pragma unroll
      for (int i = 0; i < 160; ++i) live[i] = in[id + i];
      for (uint round = 0; round < rounds; ++round) {
        #pragma unroll
        for (int i = 0; i < 160; ++i) live[i] = live[i] * 3 + live[(i + 7) % 160];
      }
      uint hash = 0;
      #pragma unroll
      for (int i = 0; i < 160; ++i) hash = hash * 31 + live[i];
      out[id] = hash;
    })";
  const Kernel kernel = compile(source).kernel("heavy");
  constexpr size_t threads = 40001;
  const auto in = Random(3).integers<uint32_t>(threads + 160);
  std::vector<uint32_t> expected(threads);
  for (size_t id = 0; id < threads; ++id) {
    uint32_t live[160];
    std::copy_n(&in[id], 160, live);
    for (int step = 0; step < 2 * 160; ++step) {
      live[step % 160] = live[step % 160] * 3 + live[(step + 7) % 160];
    }
    for (const uint32_t value : live) {
      expected[id] = expected[id] * 31 + value;
    }
  }
  const auto is_right = [&](const Kernel& which, const Plan& plan) {
    const Array out = poisoned<uint32_t>(threads);
    which.launch(plan, {out, upload(in), 2});
    return all_equal(out, expected);
  };
  EXPECT_TRUE(is_right(kernel, kernel.plan(Threads(threads))));
  EXPECT_TRUE(is_right(kernel, kernel.plan(Threads(threads), GroupSize(1024))));
  if (!on_cpu()) {
    detail::KernelState& state = *detail::Access::state(kernel);
    const backend::Variant usual =
        state.device->backend.compiler().likeliest_variant(state.source.entry);
    EXPECT_LT(detail::build_function(state.device->backend, state.source, usual)
                  ->info()
                  .max_block_size,
              1024U);
  }

  const Kernel limited =
      compile(source, {}, {.max_group_size = 200}).kernel("heavy");
  EXPECT_TRUE(is_right(limited, limited.plan(Threads(threads))));
  EXPECT_TRUE(throws<LaunchError>(
      [&] { limited.plan(Threads(threads), GroupSize(1024)); },
      {{"1,024", "200"}, 1024, 200}));
}

}  // namespace
}  // namespace metalloid::test
