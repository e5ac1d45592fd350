#include <cmath>
#include <numeric>

#include "behaviour/grid_model.h"
#include "support/fixture.h"

// Launches that other GPU software got wrong. Those too large for a CPU cross
// a lowered limit there instead of the real one.
namespace metalloid::test {
namespace {

class KnownFaults : public DeviceTest {
 protected:
  /// Metal may be the double, which runs on the CPU.
  bool is_scaled_down() const { return GetParam() != "cuda"; }
};
METALLOID_ON_EVERY_DEVICE(KnownFaults);

TEST_P(KnownFaults, RmsNormWithOneRowPast2To32Threads) {
  const DeviceOptions limits =
      is_scaled_down() ? DeviceOptions{.max_threads_per_axis = 65535}
                       : DeviceOptions{.limits = Limits::hip()};
  const Kernel kernel = compile(R"(
    #include <metal_stdlib>
    using namespace metal;
    kernel void rms_norm(device float* rows, uint row [[threadgroup_position_in_grid]],
                         uint column [[thread_position_in_threadgroup]]) {
      if (column >= 4) return;
      device float& x = rows[row * 4 + column];
      x *= precise::rsqrt(simd_sum(x * x) / 4);
    })",
                                {}, limits)
                            .kernel("rms_norm");
  const uint64_t rows = (is_scaled_down() ? 1 << 8 : 1 << 24) + 1;
  const Plan plan = kernel.plan(Groups{rows}, GroupSize{256});
  EXPECT_GT(plan.slice_count(), 1U);
  // Four equal bytes make one positive float, 0.747, so each result is 1.
  const Array x = device().empty({rows, 4}, DType::float32);
  device().default_stream().fill_bytes(x, 0x3f);
  kernel.launch(plan, {x});
  EXPECT_TRUE(all_close(x, 1.0, {.relative = 1e-6}));
}

TEST_P(KnownFaults, BatchesOnYAndZAround65535) {
  const Kernel kernel = compile(R"(
    #include <metal_stdlib>
    using namespace metal;
    kernel void matvec(device float* out, device const float4* matrices,
                       device const float4* vectors,
                       uint3 group [[threadgroup_position_in_grid]],
                       uint3 groups [[threadgroups_per_grid]],
                       uint row [[thread_index_in_threadgroup]]) {
      const uint batch = group.z * groups.y + group.y;
      out[batch * 2 + row] = dot(matrices[batch * 2 + row], vectors[batch]);
    })",
                                {}, {.limits = Limits::cuda()})
                            .kernel("matvec");
  Random random(1);
  const auto matrices = random.floats(65537 * 8);
  const auto vectors = random.floats(65537 * 4);
  std::vector<double> products(65537 * 2);
  for (size_t i = 0; i < matrices.size(); ++i) {
    products[i / 4] += double{matrices[i]} * vectors[i / 8 * 4 + i % 4];
  }
  for (const size_t batches : {0, 65535, 65536, 65537}) {
    for (const Groups grid : {Groups{1, batches}, Groups{1, 1, batches}}) {
      const Array out = poisoned<float>(batches * 2);
      const Plan plan = kernel.plan(grid, GroupSize{2});
      EXPECT_EQ(plan.slice_count(), divided_up(batches, 65535));
      kernel.launch(plan, {out, upload(matrices), upload(vectors)});
      EXPECT_TRUE(all_close(out, std::span(products).first(batches * 2),
                            {.absolute = 1e-6}))
          << to_string(plan);
    }
  }
}

TEST_P(KnownFaults, SumOverTheRowsOfABroadcastView) {
  const Kernel kernel =
      compile(R"(
    #include <metal_stdlib>
    using namespace metal;
    kernel void column_sum(device float* out, device const float* in,
                           constant long2& strides,
                           ulong id [[thread_position_in_grid]]) {
      // Eight threads share a column, so 2^29 columns take 2^32 threads.
      float sum = 0;
      for (long row = id % 8; row < 32; row += 8)
        sum += in[row * strides.x + long(id / 8) * strides.y];
      for (ushort step = 1; step < 8; step *= 2) sum += simd_shuffle_xor(sum, step);
      if (id % 8 == 0) out[id / 8] = sum;
    })",
              {},
              {.max_threads_per_axis =
                   (is_scaled_down() ? 1ULL << 15 : 1ULL << 32) - 1})
          .kernel("column_sum");
  const uint64_t columns = is_scaled_down() ? 1 << 12 : 1 << 29;
  const Array ones = upload<float>({1}).view({32, columns}, {0, 0});
  const Array out = poisoned<float>(columns);
  const Plan plan = kernel.plan(Threads{columns * 8}, GroupSize{256});
  EXPECT_EQ(plan.slice_count(), 2U);
  kernel.launch(plan, {out, strided(ones), Numbers{0, 0}});
  EXPECT_TRUE(all_close(out, 32.0, {}));
}

TEST_P(KnownFaults, OneFloatTooMuchThreadgroupMemoryForMetal) {
  const Library library = compile(R"(
    #include <metal_stdlib>
    using namespace metal;
    template <uint N>
    kernel void reverse(device float* values, uint index [[thread_index_in_threadgroup]]) {
      threadgroup float s[N];
      for (uint i = index; i < N; i += 256) s[i] = values[i];
      threadgroup_barrier(mem_flags::mem_threadgroup);
      for (uint i = index; i < N; i += 256) values[i] = s[N - 1 - i];
    }
    template [[host_name("fits")]] kernel decltype(reverse<8192>) reverse<8192>;
    template [[host_name("over")]] kernel decltype(reverse<8193>) reverse<8193>;
    )",
                                  {}, {.limits = Limits::metal()});
  EXPECT_TRUE(throws<LaunchError>(
      [&] { library.kernel("over").plan(Groups{1}, GroupSize{256}); },
      {{"32,772", "32,768"}, 32772, 32768}));

  const Kernel fits = library.kernel("fits");
  EXPECT_EQ(fits.static_threadgroup_memory_bytes(), 32768U);
  const auto in = Random(2).floats(8192);
  const Array values = upload(in);
  fits.launch(fits.plan(Groups{1}, GroupSize{256}), {values});
  EXPECT_TRUE(all_equal(values, std::vector(in.rbegin(), in.rend())));
}

TEST_P(KnownFaults, ASimdgroupProductDoesNotLimitItsGroupTo32) {
  const Kernel kernel = compile(R"(
    #include <metal_stdlib>
    using namespace metal;
    kernel void product(device float* out, device const float* in,
                        uint simd [[simdgroup_index_in_threadgroup]]) {
      simdgroup_float8x8 identity(1.0f), given, result;
      simdgroup_load(given, in);
      simdgroup_multiply(result, identity, given);
      simdgroup_store(result, out + 64 * simd);
    })")
                            .kernel("product");
  std::vector<float> counted(64);
  std::iota(counted.begin(), counted.end(), 0.0F);
  EXPECT_GE(kernel.max_group_size(), 256U);
  for (const uint64_t simd_groups : {1, 8}) {
    const Array out = poisoned<float>(64 * simd_groups);
    kernel.launch(kernel.plan(Groups{1}, GroupSize{32 * simd_groups}),
                  {out, upload(counted)});
    for (int64_t first = 0; first < std::ssize(out); first += 64) {
      EXPECT_TRUE(all_equal(out.view({64}, {1}, first), counted));
    }
  }
}

constexpr std::string_view strided_copy_source = R"(
  kernel void number(device uchar* bytes, ulong i [[thread_position_in_grid]]) {
    bytes[i] = i % 251;
  }
  kernel void gather(device uchar* to, device const uchar* from,
                     constant ulong& stride, uint2 at [[thread_position_in_grid]],
                     uint2 size [[threads_per_grid]]) {
    to[ulong(at.y) * size.x + at.x] = from[at.y * stride + at.x];
  })";

void expect_strided_copy(const Library& library, uint64_t rows,
                         uint64_t columns) {
  const Device device = library.device();
  const uint64_t stride = columns + 3;
  const Array memory = device.empty({rows * stride}, DType::uint8);
  const Kernel number = library.kernel("number");
  number.launch(number.plan(Threads{memory.size()}), {memory});

  // The copy lies between two neighbours of a row each.
  const Array all = poisoned(device, {(rows + 2) * columns}, DType::uint8);
  const auto from_row = [&](uint64_t row, uint64_t count) {
    return all.view({count * columns}, {1},
                    static_cast<int64_t>(row * columns));
  };
  const Array view =
      memory.view({rows, columns}, {static_cast<int64_t>(stride), 1});
  const Kernel gather = library.kernel("gather");
  gather.launch(gather.plan(Threads{columns, rows}),
                {from_row(1, rows), strided(view), stride});

  for (const uint64_t row : {uint64_t{0}, rows / 2, rows - 2, rows - 1}) {
    std::vector<uint8_t> expected(columns);
    for (uint64_t column = 0; column < columns; ++column) {
      expected[column] = (row * stride + column) % 251;
    }
    EXPECT_TRUE(all_equal(from_row(1 + row, 1), expected)) << row;
  }
  for (const uint64_t neighbour : {uint64_t{0}, rows + 1}) {
    EXPECT_TRUE(
        all_equal(from_row(neighbour, 1), std::vector(columns, poison_byte)));
  }
}

TEST_P(KnownFaults, StridedCopyPastALoweredLimit) {
  expect_strided_copy(
      compile(strided_copy_source, {}, {.max_threads_per_axis = 1024}), 1025,
      256);
}

TEST_P(KnownFaults, SlowStridedCopyPast2To31Bytes) {
  expect_strided_copy(compile(strided_copy_source), 32769, 65536);
}

TEST_P(KnownFaults, CompareExchangeOnAFloatEndsWithNan) {
  const Kernel kernel = compile(R"(
    #include <metal_stdlib>
    using namespace metal;
    kernel void product(device atomic_float* total, device const float* factors,
                        uint id [[thread_position_in_grid]]) {
      float seen = atomic_load_explicit(total, memory_order_relaxed);
      while (!atomic_compare_exchange_weak_explicit(
          total, &seen, seen * factors[id], memory_order_relaxed,
          memory_order_relaxed)) {}
    })")
                            .kernel("product");
  const auto product_of = [&](const std::vector<float>& factors) {
    const Array total = upload<float>({1});
    kernel.launch(kernel.plan(Threads{64}), {total, upload(factors)});
    return total.to_vector<float>()[0];
  };
  std::vector<float> factors(64, 2);
  EXPECT_EQ(product_of(factors), 0x1p64F);
  factors[17] = NAN;
  EXPECT_TRUE(std::isnan(product_of(factors)));
}

}  // namespace
}  // namespace metalloid::test
