#include "plan/planner.h"

#include <gtest/gtest.h>

#include <random>

#include "plan/tighter_limits.h"
#include "support/checks.h"

namespace metalloid::planner {
namespace {

using test::throws;
using Quantity = NarrowBuiltIn::Quantity;

constexpr uint64_t two_32 = uint64_t{1} << 32;

class Planning : public testing::Test {
 protected:
  KernelFacts kernel = {.name = "k"};
  Limits limits = Limits::metal();
  Planner planner{kernel, limits};
};

TEST_F(Planning, PrintsASlicedLaunch) {
  EXPECT_EQ(to_string(planner.plan(Groups{(1 << 27) + 1000}, GroupSize{32})),
            "threads     (4294999296, 1, 1), 4,294,999,296 in all\n"
            "groups      (134218728, 1, 1)\n"
            "group size  (32, 1, 1)\n"
            "slices      2, each of at most (134217727, 1, 1) groups");
}

TEST_F(Planning, SlicesOnlyPastTheLimit) {
  EXPECT_EQ(planner.plan(Threads{two_32 - 1}).slice_count(), 1U);
  const Plan plan = planner.plan(Threads{two_32 + 1});
  ASSERT_EQ(plan.slice_count(), 2U);
  EXPECT_EQ(plan.slice(0).threads.x, two_32 - 256);
  EXPECT_EQ(plan.slice(1).threads.x, 257U);
  EXPECT_TRUE(throws<ArgumentError>([&] { plan.slice(2); }, {{}, 2, 2}));
  EXPECT_EQ(planner.plan(Threads{two_32 * 2, 0}).slice_count(), 0U);

  limits = Limits::cuda();
  EXPECT_EQ(planner.plan(Groups{1, 65535}, GroupSize{64}).slice_count(), 1U);
  EXPECT_EQ(planner.plan(Groups{1, 65536, 65536}, GroupSize{64}).slice_count(),
            4U);
  limits = Limits::hip();
  EXPECT_EQ(planner.plan(Threads{two_32 * 2}, GroupSize{128}).slice_count(),
            3U);
}

TEST_F(Planning, RefusesAGroupThatCannotRun) {
  kernel.max_group_size = 832;
  EXPECT_TRUE(throws<LaunchError>(
      [&] { planner.plan(Groups{1}, GroupSize{32, 32}); },
      {{"[plan] The group size (32, 32, 1) has 1,024 threads, but 'k' can have "
        "at most 832 (the limit of the kernel). Use a smaller group."},
       1024,
       832}));
  EXPECT_THROW(planner.plan(Groups{1}, GroupSize{4, 0}), LaunchError);
  EXPECT_THROW(planner.plan(Groups{1}, GroupSize{two_32, two_32}), LaunchError);
  limits.max_threads_per_axis.x = 10;
  EXPECT_TRUE(
      throws<LaunchError>([&] { planner.plan(Threads{11}, GroupSize{16}); },
                          {{"never split"}, 16, 10}));
}

TEST_F(Planning, RefusesAGridPast64Bits) {
  EXPECT_THROW(planner.plan(Threads{two_32, two_32}), LaunchError);
  EXPECT_THROW(planner.plan(Groups{1ULL << 62}, GroupSize{4}), LaunchError);
  EXPECT_THROW(Threads{-1}, ArgumentError);
}

TEST_F(Planning, ChoosesASizeOnlyIfTheKernelCannotTell) {
  EXPECT_EQ(planner.plan(Threads{10000}).group_size, (Size3{256, 1, 1}));
  EXPECT_EQ(planner.plan(Threads{500, 500}).group_size, (Size3{64, 4, 1}));
  EXPECT_EQ(planner.plan(Threads{2, 5000}).group_size, (Size3{2, 128, 1}));
  kernel.group_dependence = "it uses barriers";
  EXPECT_TRUE(
      throws<LaunchError>([&] { planner.plan(Threads{64}); },
                          {{"needs a group size, because it uses barriers"}}));
  limits.max_group_size = 100;
  EXPECT_EQ(planner.plan(Threads{640}, any_group_size).group_size.x, 96U);
}

TEST_F(Planning, PacksTinyGroupsOnlyIfTheKernelCannotTell) {
  kernel.gains_from_packing = true;
  const Plan plan = planner.plan(Groups{1000}, GroupSize{3});
  EXPECT_EQ(plan.group_size.x, 3U);
  EXPECT_EQ(plan.block_size.x, 255U);
  EXPECT_EQ(plan.blocks.x, 12U);
  kernel.group_dependence = "it uses barriers";
  EXPECT_EQ(planner.plan(Groups{1000}, GroupSize{3}).block_size.x, 3U);
  EXPECT_THROW(planner.check(plan), LaunchError);
}

TEST_F(Planning, RefusesABuiltInThatWouldWrap) {
  kernel.narrow_built_ins = {
      {Quantity::thread_position, "'uint i'", 1, two_32 - 1},
      {Quantity::group_count, "'ushort2 n'", 2, 65535}};
  EXPECT_TRUE(
      throws<LaunchError>([&] { planner.plan(Groups{1, 65536}, GroupSize{1}); },
                          {{"'ushort2 n'", "axis y"}, 65536, 65535}));
  kernel.narrow_built_ins.pop_back();
  EXPECT_EQ(planner.plan(Threads{two_32}).total_threads, two_32);
  EXPECT_TRUE(throws<LaunchError>([&] { planner.plan(Threads{two_32 + 1}); },
                                  {{"ulong"}, two_32, two_32 - 1}));
}

TEST_F(Planning, AsksWhetherGroupsWereMeant) {
  kernel.works_by_group = true;
  EXPECT_TRUE(
      throws<LaunchError>([&] { planner.plan(Threads{24}, GroupSize{256}); },
                          {{"24 threads, or 24 groups = 6,144 threads?"}}));
  EXPECT_EQ(planner.plan(Threads{24}, GroupSize{256}, {.partial_group = true})
                .total_threads,
            24U);
}

TEST_F(Planning, CountsThreadgroupMemory) {
  const auto plan = [&](std::map<uint32_t, uint64_t> memory) {
    return planner.plan(Groups{1}, GroupSize{1}, {std::move(memory)});
  };
  kernel.static_memory_bytes = 32772;
  EXPECT_TRUE(
      throws<LaunchError>([&] { plan({}); }, {{"Metal"}, 32772, 32768}));
  kernel.static_memory_bytes = 64;
  kernel.host_sized_memory = {{0, "threadgroup float* a"},
                              {3, "threadgroup S& b", false, 140}};
  EXPECT_EQ(plan({{0, 4}}).threadgroup_memory,
            (std::map<uint32_t, uint64_t>{{0, 16}, {3, 144}}));
  EXPECT_TRUE(
      throws<LaunchError>([&] { plan({}); }, {{"float* a", "no size"}}));
  EXPECT_TRUE(
      throws<LaunchError>([&] { plan({{0, 4}, {3, 16}}); }, {{}, 16, 140}));
  EXPECT_TRUE(throws<LaunchError>([&] { plan({{0, 4}, {1, 4}}); },
                                  {{"threadgroup(1)"}}));
  EXPECT_THROW(plan({{0, Limits::none}}), LaunchError);
}

TEST_F(Planning, RefusesEveryEditThatChangesTheWork) {
  limits.max_threads_per_axis.x = 64;
  const Plan good = planner.plan(Threads{100, 3}, GroupSize{16});
  planner.check(good);
  for (Size3 Plan::* field :
       {&Plan::threads, &Plan::groups, &Plan::group_size, &Plan::block_size,
        &Plan::blocks, &Plan::blocks_per_slice}) {
    for (const uint64_t value : {0, 500}) {
      Plan edited = good;
      (edited.*field).x = value;
      EXPECT_THROW(planner.check(edited), LaunchError);
    }
  }
  EXPECT_THROW(planner.check(Plan{}), LaunchError);
}

TEST_F(Planning, RandomSlicesCoverTheGridOnceWithinTheLimits) {
  std::mt19937_64 random(1);
  const auto sizes = [&](uint64_t low, uint64_t high) {
    std::uniform_int_distribution<uint64_t> pick(low, high);
    return Size3{pick(random), pick(random), pick(random)};
  };
  for (int round = 0; round < 400; ++round) {
    kernel.gains_from_packing = round % 2 == 0;
    limits.max_groups_per_axis = sizes(1, 8);
    limits.max_threads_per_axis = sizes(5, 20);
    const Threads grid(sizes(1, 14));
    const Plan plan = round % 3 == 0
                          ? planner.plan(grid)
                          : planner.plan(grid, GroupSize(sizes(1, 5)));
    planner.check(plan);
    std::vector<int> visits(plan.total_threads);
    for (uint64_t index = 0; index < plan.slice_count(); ++index) {
      const Slice slice = plan.slice(index);
      const Size3& size = slice.threads;
      Size3 origin;
      for (size_t axis = 0; axis < 3; ++axis) {
        ASSERT_LE(slice.blocks[axis], limits.max_groups_per_axis[axis]);
        ASSERT_LE(size[axis], limits.max_threads_per_axis[axis]);
        origin[axis] = slice.first_block[axis] * plan.block_size[axis];
        ASSERT_EQ(origin[axis] % plan.group_size[axis], 0U);
      }
      for (uint64_t i = 0; i < size.x * size.y * size.z; ++i) {
        const uint64_t row = origin.y + i / size.x % size.y +
                             grid.y * (origin.z + i / size.x / size.y);
        ++visits.at(origin.x + i % size.x + grid.x * row);
      }
    }
    ASSERT_EQ(visits, std::vector<int>(visits.size(), 1)) << to_string(plan);
  }
}

TEST(Limits, NameWhereTheTighterFiguresCameFrom) {
  EXPECT_EQ(tighter_of({.origin = "cpu"}, Limits::metal()).origin, "Metal");
  EXPECT_EQ(tighter_of(Limits::metal(), {}).origin, "Metal");
  const Limits both = tighter_of(Limits::cuda(), Limits::metal());
  EXPECT_EQ(both.origin, "CUDA under Metal");
  EXPECT_EQ(both.max_groups_per_axis.y, 65535U);
  EXPECT_EQ(both.max_threadgroup_memory_bytes, 32768U);
}

}  // namespace
}  // namespace metalloid::planner
