#include <cmath>
#include <limits>
#include <type_traits>

#include "behaviour/grid_model.h"
#include "support/fixture.h"

// The ten rules of a launch. Rule 5 is in builtins_test.cpp, rule 8 in
// arguments_test.cpp, rule 9 in streams_test.cpp, and rule 10 in
// values_test.cpp and cooperation_test.cpp.
namespace metalloid::test {
namespace {

constexpr std::string_view source = R"(
#include <metal_stdlib>
using namespace metal;

uint cooperate(uint value) { return simd_sum(value); }
uint through_a_call(uint value) { return cooperate(value); }

kernel void count(device uint* visits, uint id [[thread_position_in_grid]]) {
  visits[id] += 1;
}

kernel void count_narrow(device uint* visits, ushort id [[thread_position_in_grid]]) {
  visits[id] += 1;
}

kernel void count_by_group(device uint* visits,
                           uint group [[threadgroup_position_in_grid]],
                           uint index [[thread_index_in_threadgroup]],
                           uint size [[dispatch_threads_per_threadgroup]]) {
  visits[group * size + index] += 1;
}

kernel void count_together(device uint* visits,
                           ushort group [[threadgroup_position_in_grid]],
                           uint index [[thread_index_in_threadgroup]]) {
  threadgroup_barrier(mem_flags::mem_none);
  visits[group * 256 + index] += 1;
}

kernel void sums_in_a_call(device uint* out, uint id [[thread_position_in_grid]]) {
  out[id] = through_a_call(1);
}

kernel void knows_its_grid(device uint* out, uint size [[threads_per_grid]]) {
  out[0] = size;
}

[[max_total_threads_per_threadgroup(64)]]
kernel void small_groups(device uint* visits, uint id [[thread_position_in_grid]]) {
  visits[id] += 1;
}
)";

class LaunchRules : public DeviceTest {
 protected:
  /// The first `threads` counters become 1, and those after them stay 0.
  testing::AssertionResult visits(const Kernel& kernel, const Plan& plan,
                                  size_t threads) {
    std::vector<uint32_t> expected(threads, 1);
    expected.resize(threads + 2048);
    const Array counters = device().zeros({expected.size()}, DType::uint32);
    kernel.launch(plan, {counters});
    return all_equal(counters, expected) << '\n' << to_string(plan);
  }
};
METALLOID_ON_EVERY_DEVICE(LaunchRules);

template <class... Arguments>
concept Plannable = requires(const Kernel& kernel, Arguments... arguments) {
  kernel.plan(arguments...);
};

TEST(LaunchTypes, ABareNumberIsNeverAGrid) {
  EXPECT_TRUE((Plannable<Threads>));
  EXPECT_TRUE((Plannable<Groups, GroupSize>));
  EXPECT_FALSE((Plannable<int>));
  EXPECT_FALSE((Plannable<Size3, GroupSize>));
  EXPECT_FALSE((Plannable<Threads, int>));
  EXPECT_FALSE((Plannable<Groups>));
  EXPECT_FALSE((Plannable<Groups, AnyGroupSize>));
  EXPECT_FALSE((std::is_convertible_v<Groups, Threads>));
  EXPECT_EQ(Threads(1, 1, 1ULL << 40).z, 1ULL << 40);
  EXPECT_TRUE(throws<ArgumentError>([] { Threads{-1}; }, {{"-1"}}));
}

TEST_P(LaunchRules, ExactlyTheThreadsAskedForRun) {
  const Library library = compile(source);
  for (const char* name : {"count", "count_by_group"}) {
    const Kernel kernel = library.kernel(name);
    for (const size_t threads : {0, 1, 24, 255, 256, 257, 100003}) {
      for (const int size : {1, 7, 256, 1024}) {
        EXPECT_TRUE(visits(
            kernel, kernel.plan(Threads{threads}, GroupSize{size}), threads));
      }
    }
    EXPECT_TRUE(visits(kernel, kernel.plan(Groups{24}, GroupSize{256}), 6144));
  }
}

TEST_P(LaunchRules, AnEmptyGridRunsNothing) {
  const Kernel kernel = compile(source).kernel("count");
  for (const Plan& plan :
       {kernel.plan(Threads{0}), kernel.plan(Groups{0}, GroupSize{32})}) {
    EXPECT_EQ(plan.slice_count(), 0U);
    EXPECT_EQ(plan.total_threads, 0U);
    EXPECT_TRUE(visits(kernel, plan, 0));
    kernel.launch(plan, {device().empty({0}, DType::uint32)});
  }
  const Kernel blind = compile(source).kernel("knows_its_grid");
  EXPECT_TRUE(visits(blind, blind.plan(Threads{5, 0, 5}), 0));
}

TEST_P(LaunchRules, AGroupOverTheLimitIsAnErrorWithBothNumbers) {
  const Kernel kernel =
      compile(source, {}, {.max_group_size = 832}).kernel("count");
  EXPECT_EQ(kernel.max_group_size(), 832U);
  EXPECT_TRUE(
      throws<LaunchError>([&] { kernel.plan(Threads{4096}, GroupSize{1024}); },
                          {{"832", "024"}, 1024, 832}));
  EXPECT_TRUE(throws<LaunchError>(
      [&] { kernel.plan(Groups{1}, GroupSize{7, 7, 17}); }, {{}, 833, 832}));
  EXPECT_TRUE(
      throws<LaunchError>([&] { kernel.plan(Groups{1}, GroupSize{4, 0}); }));
  const Plan plan = kernel.plan(Threads{2000}, GroupSize{832});
  EXPECT_EQ(plan.group_size, GroupSize{832});
  EXPECT_TRUE(visits(kernel, plan, 2000));
}

TEST_P(LaunchRules, AKernelMayDeclareItsOwnGroupLimit) {
  const Kernel kernel = compile(source).kernel("small_groups");
  EXPECT_EQ(kernel.max_group_size(), 64U);
  EXPECT_TRUE(throws<LaunchError>(
      [&] { kernel.plan(Groups{1}, GroupSize{65}); }, {{}, 65, 64}));
  EXPECT_TRUE(visits(kernel, kernel.plan(Threads{1000}), 1000));
}

TEST_P(LaunchRules, ALegalSizeIsChosenWhereTheKernelCannotTell) {
  const Kernel kernel =
      compile(source, {}, {.max_group_size = 896}).kernel("count");
  EXPECT_FALSE(kernel.needs_group_size());
  const Plan plan = kernel.plan(Threads{10000});
  EXPECT_LE(volume_of(plan.group_size), 896U);
  EXPECT_TRUE(visits(kernel, plan, 10000));
}

TEST_P(LaunchRules, AMissingSizeIsAnErrorWhereTheKernelCanTell) {
  const Library library = compile(source);
  for (const char* name :
       {"count_by_group", "count_together", "sums_in_a_call"}) {
    const Kernel kernel = library.kernel(name);
    EXPECT_TRUE(kernel.needs_group_size()) << name;
    EXPECT_TRUE(throws<LaunchError>([&] { kernel.plan(Threads{5000}); },
                                    {{name, "group size"}}));
  }
  const Kernel kernel = library.kernel("count_by_group");
  EXPECT_TRUE(visits(kernel, kernel.plan(Threads{5000}, any_group_size), 5000));
}

TEST_P(LaunchRules, ABuiltinThatCannotHoldItsValueIsAnError) {
  const Library library = compile(source);
  const Kernel narrow = library.kernel("count_narrow");
  EXPECT_TRUE(visits(narrow, narrow.plan(Threads{65536}), 65536));
  EXPECT_TRUE(throws<LaunchError>([&] { narrow.plan(Threads{65537}); },
                                  {{"thread_position_in_grid", "ushort"}}));

  constexpr uint64_t two_to_32 = 1ULL << 32;
  const Kernel count = library.kernel("count");
  EXPECT_EQ(count.plan(Threads{two_to_32}).total_threads, two_to_32);
  for (const uint64_t threads : {two_to_32 + 1, two_to_32 + 5}) {
    EXPECT_TRUE(
        throws<LaunchError>([&] { count.plan(Threads{threads}); },
                            {{"thread_position_in_grid", "uint", "ulong"}}));
  }

  const Kernel sized = library.kernel("knows_its_grid");
  EXPECT_EQ(sized.plan(Threads{two_to_32 - 1}).total_threads, two_to_32 - 1);
  EXPECT_TRUE(throws<LaunchError>([&] { sized.plan(Threads{two_to_32}); },
                                  {{"threads_per_grid", "uint"}}));

  const Kernel grouped = library.kernel("count_together");
  EXPECT_TRUE(
      throws<LaunchError>([&] { grouped.plan(Groups{65537}, GroupSize{256}); },
                          {{"threadgroup_position_in_grid", "ushort"}}));
}

TEST_P(LaunchRules, ASizeThatOverflowsIsAnError) {
  const Kernel kernel = compile(source).kernel("knows_its_grid");
  EXPECT_TRUE(throws<LaunchError>(
      [&] { kernel.plan(Threads{1 << 30, 1 << 30, 1 << 30}); }));
  EXPECT_TRUE(throws<LaunchError>(
      [&] { kernel.plan(Groups{1ULL << 60}, GroupSize{256}); }));
  EXPECT_TRUE(throws<LaunchError>(
      [&] { kernel.plan(Groups{1}, GroupSize{1ULL << 32, 1ULL << 32}); }));
}

TEST_P(LaunchRules, ThreadsThatLookLikeGroupsAreRefusedWithBothReadings) {
  const Kernel kernel = compile(source).kernel("count_together");
  EXPECT_TRUE(
      throws<LaunchError>([&] { kernel.plan(Threads{24}, GroupSize{256}); },
                          {{"24 threads", "24 groups", "6,144"}}));
  EXPECT_TRUE(visits(
      kernel, kernel.plan(Threads{24}, GroupSize{256}, {.partial_group = true}),
      24));
  EXPECT_TRUE(visits(kernel, kernel.plan(Groups{24}, GroupSize{256}), 6144));
  EXPECT_TRUE(visits(kernel, kernel.plan(Threads{300}, GroupSize{256}), 300));
}

TEST_P(LaunchRules, AnEditedPlanIsRefused) {
  const Kernel kernel = compile(source).kernel("count_by_group");
  Plan plan = kernel.plan(Groups{2}, GroupSize{256});
  plan.group_size.x = plan.block_size.x = 2048;
  const Array counters = device().zeros({4096}, DType::uint32);
  EXPECT_TRUE(throws<LaunchError>([&] { kernel.launch(plan, {counters}); }));
  EXPECT_TRUE(all_equal(counters, std::vector<uint32_t>(4096)));
}

TEST_P(LaunchRules, AnUnknownKernelIsAnErrorThatNamesTheOthers) {
  const Library library = compile(source);
  EXPECT_TRUE(throws<ArgumentError>([&] { library.kernel("cont"); },
                                    {{"cont", "count"}}));
}

}  // namespace
}  // namespace metalloid::test
