#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <random>
#include <set>

#include "backend/cuda/export.h"
#include "backend/cuda/variants.h"
#include "backend/geometry.h"
#include "metalloid/error.h"
#include "plan/planner.h"
#include "prelude/cuda/locate.h"

namespace metalloid::backend::cuda {
namespace {

using __rt::cuda::Place;
using __rt::cuda::Registers;
using Position = std::array<uint64_t, 3>;

__rt::cuda::Facts facts_of(const Variant& variant) {
  return {.edge_axes = variant.edge_axes,
          .is_sliced = variant.is_sliced,
          .computes_numbering = variant.computes_numbering};
}

bool locate(const Variant& variant, const Registers& registers,
            const __rt::Geometry& geometry, Place& place) {
  return (variant.is_wide ? __rt::cuda::locate<__rt::u64>
                          : __rt::cuda::locate<__rt::u32>)(facts_of(variant),
                                                           registers, geometry,
                                                           place);
}

__rt::SmallTriple small_triple(const Size3& size) {
  return {static_cast<unsigned>(size.x), static_cast<unsigned>(size.y),
          static_cast<unsigned>(size.z)};
}

__rt::SmallTriple unravel(uint64_t index, const Size3& size) {
  return {static_cast<unsigned>(index % size.x),
          static_cast<unsigned>(index / size.x % size.y),
          static_cast<unsigned>(index / size.x / size.y)};
}

void expect_metals_built_ins(const Plan& plan, const Place& place,
                             uint64_t hardware_index) {
  const Position position = {place.position.x, place.position.y,
                             place.position.z};
  Position group;
  Position local;
  Position size;
  for (size_t axis = 0; axis < 3; ++axis) {
    const uint64_t full = plan.group_size[axis];
    group[axis] = position[axis] / full;
    local[axis] = position[axis] % full;
    size[axis] = std::min(full, plan.threads[axis] - group[axis] * full);
  }
  ASSERT_EQ(group, (Position{place.group.x, place.group.y, place.group.z}));
  ASSERT_EQ(local, (Position{place.local.x, place.local.y, place.local.z}));
  ASSERT_EQ(size, (Position{place.size.x, place.size.y, place.size.z}));
  ASSERT_EQ(place.index, local[0] + size[0] * (local[1] + size[1] * local[2]));
  ASSERT_EQ(place.index, hardware_index) << "its lane would be another";
}

/// Runs the entry point's own numbering on the host, as the GPU would.
void run_block(const Plan& plan, bool sees_groups, const Slice& slice,
               uint64_t block, std::multiset<Position>& seen) {
  const msl::Entry entry = {.traits = {.barriers = sees_groups}};
  const Variant variant = variant_for(entry, {plan}, 4096);
  const uint64_t count =
      plan.block_size.x * plan.block_size.y * plan.block_size.z;
  const Size3 shape =
      variant.computes_numbering ? Size3{count} : plan.block_size;
  ASSERT_LE(shape.z, 64U);
  Registers registers = {.block_size = small_triple(shape),
                         .block = unravel(block, slice.blocks)};
  for (uint64_t thread = 0; thread < count; ++thread) {
    registers.thread = unravel(thread, shape);
    Place place;
    if (locate(variant, registers, geometry_of(plan, slice), place)) {
      seen.insert({place.position.x, place.position.y, place.position.z});
      ASSERT_TRUE(place.position.x < plan.threads.x &&
                  place.position.y < plan.threads.y &&
                  place.position.z < plan.threads.z);
      if (sees_groups) {
        expect_metals_built_ins(plan, place, thread);
      }
    }
  }
}

TEST(CudaNumbering, EveryVariantRunsEachThreadOnceInItsPlace) {
  std::mt19937_64 random(2);
  const auto sizes = [&](uint64_t most) {
    return Size3{1 + random() % most, 1 + random() % most, 1 + random() % most};
  };
  for (int round = 0; round < 400 && !HasFailure(); ++round) {
    const bool sees_groups = round % 3 != 0;
    const planner::KernelFacts kernel = {
        .group_dependence = sees_groups ? "barriers" : "",
        .gains_from_packing = true};
    const Limits limits = {.max_groups_per_axis =
                               sizes(round % 2 == 0 ? 3 : 1000)};
    const bool is_deep = round % 20 == 1;
    const Plan plan =
        planner::Planner(kernel, limits)
            .plan(Threads(is_deep ? Size3{3, 1, 150} : sizes(9)),
                  GroupSize(is_deep ? Size3{2, 1, 70} : sizes(3)));
    SCOPED_TRACE(to_string(plan));
    std::multiset<Position> seen;
    for (uint64_t index = 0; index < plan.slice_count(); ++index) {
      const Slice slice = plan.slice(index);
      for (uint64_t block = 0;
           block < slice.blocks.x * slice.blocks.y * slice.blocks.z; ++block) {
        run_block(plan, sees_groups, slice, block, seen);
      }
    }
    EXPECT_EQ(seen.size(), plan.total_threads);
    EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), plan.total_threads);
  }
}

/// The same for an entry point that another framework launches.
void run_exported_block(const Plan& plan, const Dispatch& dispatch,
                        uint64_t block, std::multiset<Position>& seen) {
  const Size3& size = dispatch.block_size;
  Registers registers = {.block_size = small_triple(size),
                         .block = unravel(block, dispatch.blocks),
                         .blocks = small_triple(dispatch.blocks)};
  const auto scalars = std::bit_cast<__rt::cuda::Scalars>(dispatch.scalars);
  __rt::Geometry geometry;
  if (!read_geometry(facts_of(dispatch.variant), registers, scalars,
                     geometry)) {
    return;
  }
  for (unsigned thread = 0; thread < size.x * size.y * size.z; ++thread) {
    registers.thread = unravel(thread, dispatch.block_size);
    Place place;
    if (locate(dispatch.variant, registers, geometry, place)) {
      seen.insert({place.position.x, place.position.y, place.position.z});
      expect_metals_built_ins(plan, place, thread);
      ASSERT_EQ(plan.groups,
                (Size3{place.groups.x, place.groups.y, place.groups.z}));
    }
  }
}

TEST(CudaNumbering, AnExportedLaunchRunsEachThreadOnceHoweverItIsFolded) {
  std::mt19937_64 random(3);
  const auto sizes = [&](uint64_t most) {
    return Size3{1 + random() % most, 1 + random() % most, 1 + random() % most};
  };
  const msl::Entry entry = {.traits = {.barriers = true}};
  const planner::KernelFacts kernel = {.group_dependence = "barriers"};
  const Limits limits = Limits::cuda();
  const planner::Planner planner(kernel, limits);
  int folded = 0;
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    const Plan plan = planner.plan(Threads(sizes(9)), GroupSize(sizes(3)));
    SCOPED_TRACE(to_string(plan));
    const Dispatch dispatch = one_dispatch(entry, plan, {30, 3, 300});
    const Size3& blocks = dispatch.blocks;
    ASSERT_TRUE(blocks.x * dispatch.block_size.x <= 30 && blocks.y <= 3);
    folded += dispatch.variant.is_sliced ? 1 : 0;
    std::multiset<Position> seen;
    for (uint64_t block = 0; block < blocks.x * blocks.y * blocks.z; ++block) {
      run_exported_block(plan, dispatch, block, seen);
    }
    EXPECT_EQ(seen.size(), plan.total_threads);
    EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), plan.total_threads);
  }
  EXPECT_TRUE(folded > 50 && folded < 250) << folded;

  const Plan wide = planner.plan(Threads{0x100000005ULL}, GroupSize{1000});
  std::multiset<Position> seen;
  run_exported_block(wide, one_dispatch(entry, wide), wide.blocks.x - 1, seen);
  EXPECT_EQ(*seen.rbegin(), (Position{0x100000004ULL, 0, 0}));
  EXPECT_THROW(one_dispatch(entry, wide, {1000, 2, 2}), LaunchError);
}

TEST(CudaNumbering, MasksFollowTheLanesOfAMatrixVariant) {
  const __rt::cuda::Facts facts = {.has_matrix_lanes = 1};
  for (unsigned lane = 0; lane < 32; ++lane) {
    const unsigned hardware = hardware_lane(facts, lane);
    EXPECT_EQ(msl_lane(facts, hardware), lane);
    EXPECT_EQ(hardware_lanes(facts, 1U << lane), 1U << hardware);
    EXPECT_EQ(msl_lanes(facts, 1U << hardware), 1U << lane);
  }
}

TEST(CudaNumbering, SimdGroupsAreWholeOnlyWhereEachHas32Lanes) {
  const msl::EntryTraits traits = {.simd_operations = true};
  const planner::KernelFacts kernel = {.group_dependence = "SIMD operations"};
  const Limits limits = Limits::cuda();
  const auto are_whole = [&](Threads threads, GroupSize size) {
    const Plan plan = planner::Planner(kernel, limits).plan(threads, size);
    return numbering_variant(traits, plan).has_whole_simdgroups;
  };
  EXPECT_TRUE(are_whole(Threads{128}, GroupSize{64}));
  EXPECT_TRUE(are_whole(Threads{16, 4}, GroupSize{16, 2}));
  EXPECT_FALSE(are_whole(Threads{100}, GroupSize{64}));
  EXPECT_FALSE(are_whole(Threads{96}, GroupSize{48}));
}

TEST(CudaNumbering, SurplusThreadsDoNotWrapAt32Bits) {
  const planner::KernelFacts kernel;
  const Limits limits = Limits::cuda();
  for (const uint64_t threads :
       {0xffffff00ULL, 0xffffffffULL, 0x100000005ULL}) {
    const Plan plan = planner::Planner(kernel, limits)
                          .plan(Threads{threads}, GroupSize{1000});
    std::multiset<Position> seen;
    run_block(plan, true, plan.slice(0), plan.blocks.x - 1, seen);
    EXPECT_EQ(seen.size(), threads % 1000);
    EXPECT_EQ(*seen.rbegin(), (Position{threads - 1, 0, 0}));
  }
}

}  // namespace
}  // namespace metalloid::backend::cuda
