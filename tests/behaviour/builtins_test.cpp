#include <array>

#include "behaviour/grid_model.h"
#include "support/fixture.h"

namespace metalloid::test {
namespace {

// Each thread counts its visit and writes what it was told. One that is
// outside the grid counts in the slot after the last.
constexpr std::string_view source = R"(
#include <metal_stdlib>
using namespace metal;

bool visit(device atomic_uint* visits, uint3 extent, uint3 at, thread uint& slot) {
  const bool inside = all(at < extent);
  slot = inside ? at.x + extent.x * (at.y + extent.y * at.z)
                : extent.x * extent.y * extent.z;
  atomic_fetch_add_explicit(visits + slot, 1u, memory_order_relaxed);
  return inside;
}

template <typename V>
void put(device uint*& out, V value) {
  for (int axis = 0; axis < 3; ++axis) *out++ = uint(value[axis]);
}

template <typename V, typename S>
kernel void everything(
    device uint* out, device atomic_uint* visits, constant uint3& extent,
    V position [[thread_position_in_grid]],
    V threads [[threads_per_grid]],
    V origin [[grid_origin]],
    V grid [[grid_size]],
    V group [[threadgroup_position_in_grid]],
    V groups [[threadgroups_per_grid]],
    V local [[thread_position_in_threadgroup]],
    V size [[threads_per_threadgroup]],
    V full_size [[dispatch_threads_per_threadgroup]],
    S index [[thread_index_in_threadgroup]],
    S lane [[thread_index_in_simdgroup]],
    S simd [[simdgroup_index_in_threadgroup]],
    S simds [[simdgroups_per_threadgroup]],
    S full_simds [[dispatch_simdgroups_per_threadgroup]],
    S quad_lane [[thread_index_in_quadgroup]],
    S quad [[quadgroup_index_in_threadgroup]],
    S quads [[quadgroups_per_threadgroup]],
    S full_quads [[dispatch_quadgroups_per_threadgroup]],
    S simd_width [[threads_per_simdgroup]],
    S execution_width [[thread_execution_width]]) {
  SYNCHRONIZE;
  uint slot;
  if (!visit(visits, extent, uint3(position), slot)) return;
  out += slot * 38;
  const V sizes[] = {position, threads, origin, grid, group, groups, local, size,
                     full_size};
  for (int i = 0; i < 9; ++i) put(out, sizes[i]);
  const S counts[] = {index, lane, simd, simds, full_simds, quad_lane, quad, quads,
                      full_quads, simd_width, execution_width};
  for (int i = 0; i < 11; ++i) out[i] = counts[i];
}

#define EVERYTHING(name, ...) \
  template [[host_name(name)]] kernel decltype(everything<__VA_ARGS__>) \
      everything<__VA_ARGS__>;
EVERYTHING("everything", uint3, uint)
#ifdef ALL_WIDTHS
EVERYTHING("everything_ushort", ushort3, ushort)
EVERYTHING("everything_ulong", ulong3, uint)

kernel void cannot_tell(device uint* out, device atomic_uint* visits,
                        constant uint3& extent,
                        uint3 position [[thread_position_in_grid]],
                        uint3 threads [[threads_per_grid]]) {
  uint slot;
  if (!visit(visits, extent, position, slot)) return;
  out += slot * 6;
  put(out, position);
  put(out, threads);
}

kernel void two_axes(device uint* out, device atomic_uint* visits,
                     constant uint3& extent,
                     uint2 position [[thread_position_in_grid]],
                     uint2 threads [[threads_per_grid]]) {
  uint slot;
  if (!visit(visits, extent, uint3(position, 0), slot)) return;
  out += slot * 6;
  put(out, uint3(position, 0));
  put(out, uint3(threads, 1));
}
#endif
)";

const CompileOptions plain{
    .defines = {{"SYNCHRONIZE", ""}, {"ALL_WIDTHS", "1"}}};
const CompileOptions with_barrier{
    .defines = {{"SYNCHRONIZE", "threadgroup_barrier(mem_flags::mem_none)"}}};

constexpr uint64_t all_fields = 38;
constexpr uint64_t grid_fields = 6;

std::vector<uint32_t> expected_records(const Size3& threads,
                                       const Size3& group_size,
                                       uint64_t fields) {
  std::vector<uint32_t> records(volume_of(threads) * fields);
  const uint64_t full = volume_of(group_size);
  for (uint64_t thread = 0; thread < volume_of(threads); ++thread) {
    const Place at(threads, group_size, thread);
    const uint64_t count = volume_of(at.size);
    // clang-format off
    const uint64_t record[all_fields] = {
        at.position.x, at.position.y, at.position.z,
        threads.x, threads.y, threads.z,
        0, 0, 0,
        threads.x, threads.y, threads.z,
        at.group.x, at.group.y, at.group.z,
        at.groups.x, at.groups.y, at.groups.z,
        at.local.x, at.local.y, at.local.z,
        at.size.x, at.size.y, at.size.z,
        group_size.x, group_size.y, group_size.z,
        at.index,
        at.index % 32, at.index / 32, divided_up(count, 32), divided_up(full, 32),
        at.index % 4, at.index / 4, divided_up(count, 4), divided_up(full, 4),
        32, 32};
    // clang-format on
    std::copy_n(record, fields, records.data() + thread * fields);
  }
  return records;
}

testing::AssertionResult runs_as_unsliced(const Kernel& kernel,
                                          const Plan& plan,
                                          const Size3& threads,
                                          const Size3& group_size) {
  const uint64_t fields = kernel.needs_group_size() ? all_fields : grid_fields;
  const uint64_t count = volume_of(threads);
  const Array out = poisoned(kernel.device(), {count, fields}, DType::uint32);
  const Array visits = kernel.device().zeros({count + 1}, DType::uint32);
  kernel.launch(plan, {out, visits, numbers_of(threads)});

  std::vector<uint32_t> once(count + 1, 1);
  once.back() = 0;
  auto result = all_equal(visits, once) << " (visits)";
  if (result) {
    result = all_equal(out, expected_records(threads, group_size, fields))
             << " (" << fields << " built-in values a thread)";
  }
  return result << " in " << kernel.name() << ":\n" << to_string(plan);
}

testing::AssertionResult runs_as_unsliced(const Kernel& kernel,
                                          const Threads& threads,
                                          const GroupSize& size) {
  return runs_as_unsliced(kernel,
                          kernel.plan(threads, size, {.partial_group = true}),
                          threads, size);
}

/// One dispatch if the launch fits, and no dispatch over the limits.
void expect_least_slicing(const Plan& plan, const Limits& limits) {
  bool fits = true;
  for (size_t axis = 0; axis < 3; ++axis) {
    const uint64_t groups =
        divided_up(plan.threads[axis], plan.group_size[axis]);
    fits = fits && groups <= limits.max_groups_per_axis[axis] &&
           groups * plan.group_size[axis] <= limits.max_threads_per_axis[axis];
  }
  EXPECT_TRUE(!fits || plan.slice_count() == 1) << to_string(plan);
  uint64_t covered = 0;
  for (uint64_t index = 0; index < plan.slice_count(); ++index) {
    const Slice slice = plan.slice(index);
    covered += volume_of(slice.threads);
    for (size_t axis = 0; axis < 3; ++axis) {
      ASSERT_LE(slice.blocks[axis], limits.max_groups_per_axis[axis]);
      ASSERT_LE(slice.threads[axis], limits.max_threads_per_axis[axis]);
    }
  }
  EXPECT_EQ(covered, volume_of(plan.threads));
}

Limits random_limits(Random& random) {
  Limits limits{.max_group_size = random.between(8, 512)};
  for (size_t axis = 0; axis < 3; ++axis) {
    if (random.between(0, 2) > 0) {
      limits.max_groups_per_axis[axis] = random.between(1, 5);
    }
    if (random.between(0, 1) > 0) {
      limits.max_threads_per_axis[axis] = random.between(4, 200);
    }
  }
  return limits;
}

struct Launch {
  Size3 threads;
  Size3 group_size;
  bool counts_groups = false;
};

Launch random_launch(Random& random, const Limits& limits) {
  Launch launch{.counts_groups = random.between(0, 3) == 0};
  const uint64_t axes = random.between(1, 3);
  const uint64_t first_axis = random.between(0, 2);
  const uint64_t widest = std::array<uint64_t, 3>{300, 20, 7}[axes - 1];
  const uint64_t most_groups = std::array<uint64_t, 3>{14, 7, 4}[axes - 1];
  for (uint64_t i = 0; i < axes; ++i) {
    const size_t axis = (first_axis + i) % 3;
    const uint64_t room = limits.max_group_size / volume_of(launch.group_size);
    const uint64_t size = random.between(
        1, std::min({widest, room, limits.max_threads_per_axis[axis]}));
    launch.group_size[axis] = size;
    launch.threads[axis] = launch.counts_groups
                               ? size * random.between(1, most_groups)
                               : random.between(1, size * most_groups);
  }
  return launch;
}

Plan plan_of(const Kernel& kernel, const Launch& launch) {
  const GroupSize size(launch.group_size);
  if (launch.counts_groups) {
    return kernel.plan(Groups(Place(launch.threads, size, 0).groups), size);
  }
  return kernel.plan(Threads(launch.threads), size, {.partial_group = true});
}

class Builtins : public DeviceTest {
 protected:
  void check_random_launches(std::string_view name,
                             const CompileOptions& options, uint64_t seed) {
    Random random(seed);
    int sliced = 0;
    int whole = 0;
    for (int round = 0; round < 25 && !HasFailure(); ++round) {
      const Limits limits = random_limits(random);
      const Kernel kernel =
          compile(source, options, {.limits = limits}).kernel(name);
      for (int i = 0; i < 16; ++i) {
        const Launch launch = random_launch(random, limits);
        const bool leaves_size = !kernel.needs_group_size() && i % 3 == 0;
        const Plan plan = leaves_size ? kernel.plan(Threads(launch.threads))
                                      : plan_of(kernel, launch);
        ASSERT_TRUE(leaves_size || plan.group_size == launch.group_size);
        ASSERT_LE(volume_of(plan.block_size), limits.max_group_size);
        expect_least_slicing(plan, limits);
        ASSERT_TRUE(
            runs_as_unsliced(kernel, plan, launch.threads, launch.group_size));
        ++(plan.slice_count() > 1 ? sliced : whole);
      }
    }
    EXPECT_GE(sliced, 40);
    EXPECT_GE(whole, 40);
  }
};
METALLOID_ON_EVERY_DEVICE(Builtins);

TEST_P(Builtins, AllTwentyInEveryWidth) {
  const Library library = compile(source, plain);
  for (const char* name :
       {"everything", "everything_ushort", "everything_ulong"}) {
    const Kernel kernel = library.kernel(name);
    EXPECT_TRUE(runs_as_unsliced(kernel, Threads{300}, GroupSize{256}));
    EXPECT_TRUE(runs_as_unsliced(kernel, Threads{2048}, GroupSize{1024}));
    EXPECT_TRUE(
        runs_as_unsliced(kernel, Threads{21, 9, 7}, GroupSize{8, 4, 3}));
    EXPECT_TRUE(runs_as_unsliced(kernel, Threads{5, 4, 3}, GroupSize{1}));
    EXPECT_TRUE(
        runs_as_unsliced(kernel, Threads{2, 1, 600}, GroupSize{1, 1, 256}));
  }
  EXPECT_TRUE(runs_as_unsliced(library.kernel("two_axes"), Threads{37, 21},
                               GroupSize{16, 8}));
}

TEST_P(Builtins, EdgeGroupOfTheSpecification) {
  const Kernel kernel = compile(source, plain).kernel("everything");
  const Array out = poisoned<uint32_t>(300 * all_fields);
  kernel.launch(kernel.plan(Threads{300}, GroupSize{256}),
                {out, poisoned<uint32_t>(301), Numbers{300, 1, 1}});
  const auto records = out.to_vector<uint32_t>();
  const uint32_t* last = &records[299 * all_fields];
  EXPECT_EQ(last[21], 44U) << "threads_per_threadgroup";
  EXPECT_EQ(last[24], 256U) << "dispatch_threads_per_threadgroup";
  EXPECT_EQ(last[30], 2U) << "simdgroups_per_threadgroup";
  EXPECT_EQ(last[36], 32U) << "threads_per_simdgroup";
}

TEST_P(Builtins, GridsPast65535GroupsOnYAndZ) {
  const Library library = compile(source, plain);
  for (const char* name : {"everything", "cannot_tell"}) {
    const Kernel kernel = library.kernel(name);
    EXPECT_TRUE(runs_as_unsliced(kernel, Threads{1, 65536}, GroupSize{1}));
    EXPECT_TRUE(
        runs_as_unsliced(kernel, Threads{1, 1, 131075}, GroupSize{1, 1, 2}));
  }
}

TEST_P(Builtins, RandomLaunchesOfAKernelThatSeesGroups) {
  check_random_launches("everything", plain, 1);
}

TEST_P(Builtins, RandomLaunchesOfAKernelWithABarrier) {
  check_random_launches("everything", with_barrier, 2);
}

TEST_P(Builtins, RandomLaunchesOfAKernelThatCannotTell) {
  check_random_launches("cannot_tell", plain, 3);
}

}  // namespace
}  // namespace metalloid::test
