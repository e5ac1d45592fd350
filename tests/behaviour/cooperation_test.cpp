#include <numeric>

#include "behaviour/grid_model.h"
#include "support/fixture.h"

namespace metalloid::test {
namespace {

using Cooperation = DeviceTest;
METALLOID_ON_EVERY_DEVICE(Cooperation);

constexpr std::string_view exchange_source = R"(
#include <metal_stdlib>
using namespace metal;

kernel void exchange(device uint* out, device const uint* in,
                     uint3 at [[thread_position_in_grid]],
                     uint3 threads [[threads_per_grid]],
                     uint3 size [[threads_per_threadgroup]],
                     uint index [[thread_index_in_threadgroup]],
                     uint lane [[thread_index_in_simdgroup]],
                     uint simd [[simdgroup_index_in_threadgroup]],
                     uint simds [[simdgroups_per_threadgroup]]) {
  threadgroup uint values[1024];
  threadgroup uint partial[32];
  const uint slot = at.x + threads.x * (at.y + threads.y * at.z);
  const uint count = size.x * size.y * size.z;
  const uint lanes = min(32u, count - 32 * simd);
  const uint value = in[slot];
  out += slot * 8;

  values[index] = value;
  const uint sum = simd_sum(value);
  if (simd_is_first()) partial[simd] = sum;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  uint total = 0;
  for (uint i = 0; i < simds; ++i) total += partial[i];
  out[0] = total;
  out[1] = values[count - 1 - index];
  out[2] = uint(simd_sum(float(value)));
  out[3] = uint(simd_min(float(value)));
  out[4] = simd_prefix_inclusive_sum(value);
  out[5] = simd_shuffle(value, ushort(lanes - 1 - lane));
  out[6] = simd_shuffle_up(value, 3);
  out[7] = uint(simd_vote::vote_t(simd_active_threads_mask()));
}
)";

void expect_exchange(const Kernel& kernel, const Threads& threads,
                     const GroupSize& size) {
  const uint64_t count = volume_of(threads);
  const auto in = Random(count).integers<uint32_t>(count, 10000);
  std::vector<uint32_t> expected(count * 8);
  for (uint64_t thread = 0; thread < count; ++thread) {
    const Place at(threads, size, thread);
    if (at.index != 0) {
      continue;
    }
    std::vector<uint64_t> slots;
    std::vector<uint32_t> values;
    for (uint64_t i = 0; i < volume_of(at.size); ++i) {
      slots.push_back(index_in(threads, at.position_of(i)));
      values.push_back(in[slots.back()]);
    }
    const uint32_t total = std::accumulate(values.begin(), values.end(), 0U);
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t lane = i % 32;
      const uint32_t* simd = &values[i - lane];
      const size_t lanes = std::min<size_t>(32, values.size() - (i - lane));
      const uint32_t record[] = {total,
                                 values[values.size() - 1 - i],
                                 std::accumulate(simd, simd + lanes, 0U),
                                 *std::min_element(simd, simd + lanes),
                                 std::accumulate(simd, simd + lane + 1, 0U),
                                 simd[lanes - 1 - lane],
                                 simd[lane < 3 ? lane : lane - 3],
                                 ~0U >> (32 - lanes)};
      std::copy_n(record, 8, &expected[slots[i] * 8]);
    }
  }
  const Array out = poisoned(kernel.device(), {count, 8}, DType::uint32);
  const Plan plan = kernel.plan(threads, size, {.partial_group = true});
  kernel.launch(plan, {out, kernel.device().array(in)});
  EXPECT_TRUE(all_equal(out, expected)) << to_string(plan);
}

TEST_P(Cooperation, WholeAndPartialGroups) {
  for (const DeviceOptions& limits : {DeviceOptions{}, at_most_groups(2)}) {
    const Kernel kernel =
        compile(exchange_source, {}, limits).kernel("exchange");
    expect_exchange(kernel, Threads{3072}, GroupSize{1024});
    expect_exchange(kernel, Threads{300}, GroupSize{256});
    expect_exchange(kernel, Threads{513}, GroupSize{256});
    expect_exchange(kernel, Threads{24}, GroupSize{256});
    expect_exchange(kernel, Threads{250}, GroupSize{50});
    expect_exchange(kernel, Threads{7}, GroupSize{1});
    expect_exchange(kernel, Threads{37, 43}, GroupSize{16, 16});
    expect_exchange(kernel, Threads{33, 65}, GroupSize{32, 32});
    expect_exchange(kernel, Threads{19, 14, 11}, GroupSize{8, 5, 4});
    expect_exchange(kernel, Threads{3, 2, 600}, GroupSize{1, 1, 256});
    expect_exchange(kernel, Threads{3, 1, 200}, GroupSize{2, 1, 128});
    expect_exchange(kernel, Threads{1, 1100}, GroupSize{1, 1024});
  }
}

TEST_P(Cooperation, GridsPast65535GroupsOnYAndZ) {
  const Kernel kernel = compile(exchange_source).kernel("exchange");
  expect_exchange(kernel, Threads{1, 131075}, GroupSize{1, 2});
  expect_exchange(kernel, Threads{2, 1, 65537}, GroupSize{2});
}

TEST_P(Cooperation, EndedThreadsDoNotBlockABarrier) {
  const Kernel kernel = compile(R"(
    #include <metal_stdlib>
    using namespace metal;
    kernel void attrition(device uint* out, device const uint* rounds,
                          uint id [[thread_position_in_grid]],
                          uint index [[thread_index_in_threadgroup]]) {
      threadgroup atomic_uint present[5];
      if (index == 0) {
        for (int i = 0; i < 5; ++i)
          atomic_store_explicit(&present[i], 0u, memory_order_relaxed);
      }
      threadgroup_barrier(mem_flags::mem_threadgroup);
      out[id] = 0;
      for (uint round = 0; round < 5; ++round) {
        if (round == rounds[id]) return;
        atomic_fetch_add_explicit(&present[round], 1u, memory_order_relaxed);
        threadgroup_barrier(mem_flags::mem_threadgroup);
        out[id] += atomic_load_explicit(&present[round], memory_order_relaxed);
      }
    })")
                            .kernel("attrition");
  constexpr size_t threads = 1100;
  constexpr size_t group = 256;
  auto rounds = Random(1).integers<uint32_t>(threads, 6);
  std::fill_n(&rounds[0], 64, 0);
  std::fill_n(&rounds[group], group - 1, 1);
  std::vector<uint32_t> expected(threads);
  for (size_t i = 0; i < threads; ++i) {
    const size_t base = i / group * group;
    for (size_t j = base; j < std::min(base + group, threads); ++j) {
      expected[i] += std::min(rounds[i], rounds[j]);
    }
  }
  const Array out = poisoned<uint32_t>(threads);
  kernel.launch(kernel.plan(Threads{threads}, GroupSize{group}),
                {out, upload(rounds)});
  EXPECT_TRUE(all_equal(out, expected));
}

TEST_P(Cooperation, BarriersAndSimdOperationsOrderMemoryWhateverTheFlags) {
  const Kernel kernel = compile(R"(
    #include <metal_stdlib>
    using namespace metal;
    kernel void rotate_values(device uint* values,
                              uint id [[thread_position_in_grid]],
                              uint index [[thread_index_in_threadgroup]]) {
      threadgroup uint shared[256];
      device uint* mine = values + id - index;
      const uint next_in_group = (index + 33) % 256;
      const uint next_in_simd = index / 32 * 32 + (index + 1) % 32;
      for (int turn = 0; turn < 8; ++turn) {
        shared[index] = mine[next_in_group];
        threadgroup_barrier(mem_flags::mem_none);
        uint value = shared[next_in_group];
        threadgroup_barrier(mem_flags::mem_device);
        shared[index] = value;
        simdgroup_barrier(mem_flags::mem_none);
        value = shared[next_in_simd];
        value += simd_sum(1u);
        shared[index] = value;
        simdgroup_barrier(mem_flags::mem_threadgroup);
        mine[index] = shared[next_in_simd];
        threadgroup_barrier(mem_flags::mem_threadgroup);
      }
    })")
                            .kernel("rotate_values");
  auto expected = Random(2).integers<uint32_t>(256 * 8);
  const Array values = upload(expected);
  for (int turn = 0; turn < 8; ++turn) {
    const auto before = expected;
    for (size_t i = 0; i < expected.size(); ++i) {
      const size_t neighbour = i / 32 * 32 + (i + 2) % 32;
      expected[i] = before[i / 256 * 256 + (neighbour + 66) % 256] + 32;
    }
  }
  kernel.launch(kernel.plan(Groups{8}, GroupSize{256}), {values});
  EXPECT_TRUE(all_equal(values, expected));
}

constexpr std::string_view host_sized_source = R"(
#include <metal_stdlib>
using namespace metal;
kernel void mirror(device float* out, device const float* in, constant uint& count,
                   threadgroup uchar* bytes [[threadgroup(0)]],
                   threadgroup float4* wide [[threadgroup(2)]],
                   uint group [[threadgroup_position_in_grid]],
                   uint index [[thread_index_in_threadgroup]],
                   uint size [[threads_per_threadgroup]]) {
  threadgroup short fixed[3];
  threadgroup float scalar;
  in += group * count;
  out += group * count;
  if (index < 3) fixed[index] = short(index + 1);
  if (index == 3) scalar = group;
  for (uint i = index; i < count; i += size) {
    bytes[i] = uchar(i);
    wide[i] = float4(0, 0, 0, in[i]);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (uint i = index; i < count; i += size) {
    const uint j = count - 1 - i;
    out[i] = wide[j].w + bytes[j] + fixed[i % 3] + scalar;
  }
}
)";

void expect_mirror(const Kernel& kernel, uint32_t count) {
  constexpr uint32_t groups = 5;
  const auto whole = Random(count).integers<uint32_t>(groups * count, 10000);
  const std::vector<float> in(whole.begin(), whole.end());
  std::vector<float> expected;
  for (uint32_t group = 0; group < groups; ++group) {
    for (uint32_t i = 0, j = count - 1; i < count; ++i, --j) {
      expected.push_back(static_cast<float>(whole[group * count + j] + j % 256 +
                                            i % 3 + 1 + group));
    }
  }
  const Array out = poisoned(kernel.device(), {in.size()}, DType::float32);
  kernel.launch(
      kernel.plan(Groups{groups}, GroupSize{64},
                  {.threadgroup_memory = {{0, count}, {2, 16 * count}}}),
      {out, kernel.device().array(in), count});
  EXPECT_TRUE(all_equal(out, expected)) << count << " elements";
}

TEST_P(Cooperation, StaticAndHostSizedMemoryDoNotOverlap) {
  const Kernel kernel = compile(host_sized_source).kernel("mirror");
  EXPECT_GE(kernel.static_threadgroup_memory_bytes(), 10U);
  for (const uint32_t count : {1, 5, 141, 1900}) {
    expect_mirror(kernel, count);
  }
  // CUDA gives more than 48 KiB only to a kernel that opts in.
  if (device().limits().max_threadgroup_memory_bytes >= 90000) {
    expect_mirror(kernel, 5000);
  }
}

TEST_P(Cooperation, HostSizedMemoryIsChecked) {
  const Kernel kernel =
      compile(host_sized_source, {}, {.limits = Limits::metal()})
          .kernel("mirror");
  const auto planning = [&](const std::map<uint32_t, uint64_t>& sizes) {
    return [=] {
      kernel.plan(Groups{1}, GroupSize{64}, {.threadgroup_memory = sizes});
    };
  };
  EXPECT_TRUE(throws<LaunchError>(planning({{0, 16}}), {{"wide"}}));
  EXPECT_TRUE(throws<LaunchError>(planning({{0, 16}, {1, 16}, {2, 16}})));
  EXPECT_TRUE(throws<LaunchError>(planning({{0, 16384}, {2, 16384}}),
                                  {.limit = 32768}));
  EXPECT_TRUE(throws<LaunchError>(planning({{0, ~0ULL - 7}, {2, 16}})));
}

TEST_P(Cooperation, RegisterHeavyKernelRunsInGroupsOf1024) {
  const Kernel kernel = compile(R"(
    #include <metal_stdlib>
    using namespace metal;
    kernel void heavy(device uint* out, device const uint* in, constant uint& rounds,
                      uint id [[thread_position_in_grid]]) {
      uint live[128];
      #pragma unroll
      for (int i = 0; i < 128; ++i) live[i] = in[id + i];
      for (uint round = 0; round < rounds; ++round) {
        threadgroup_barrier(mem_flags::mem_none);
        #pragma unroll
        for (int i = 0; i < 128; ++i) live[i] = live[i] * 3 + live[(i + 7) % 128];
      }
      uint hash = 0;
      #pragma unroll
      for (int i = 0; i < 128; ++i) hash = hash * 31 + live[i];
      out[id] = hash;
    })")
                            .kernel("heavy");
  constexpr size_t threads = 2048;
  const auto in = Random(3).integers<uint32_t>(threads + 128);
  std::vector<uint32_t> expected(threads);
  for (size_t id = 0; id < threads; ++id) {
    uint32_t live[128];
    std::copy_n(&in[id], 128, live);
    for (int step = 0; step < 3 * 128; ++step) {
      live[step % 128] = live[step % 128] * 3 + live[(step + 7) % 128];
    }
    for (const uint32_t value : live) {
      expected[id] = expected[id] * 31 + value;
    }
  }
  for (const int size : {1024, 128}) {
    const Array out = poisoned<uint32_t>(threads);
    kernel.launch(kernel.plan(Threads{threads}, GroupSize{size}),
                  {out, upload(in), 3});
    EXPECT_TRUE(all_equal(out, expected)) << "groups of " << size;
  }
}

}  // namespace
}  // namespace metalloid::test
