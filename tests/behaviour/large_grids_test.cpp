#include <algorithm>
#include <cstring>

#include "behaviour/grid_model.h"
#include "support/fixture.h"

namespace metalloid::test {
namespace {

// The pattern's period is prime, so a position that wraps at a power of two
// writes a wrong byte. Adding makes a second visit show, too.
constexpr std::string_view source = R"(
#include <metal_stdlib>
using namespace metal;

kernel void fill(device uchar* bytes, ulong id [[thread_position_in_grid]]) {
  bytes[id] += uchar(id % 251 + 1);
}

kernel void fill_uint(device uchar* bytes, uint id [[thread_position_in_grid]]) {
  bytes[id] += uchar(id % 251 + 1);
}
)";

constexpr uint64_t period = 251;
constexpr uint64_t two_to_32 = 1ULL << 32;

/// Checks every byte, a cache-sized piece at a time.
testing::AssertionResult holds_pattern(const Array& bytes, uint64_t count) {
  std::vector<uint8_t> pattern(period << 14);
  for (size_t i = 0; i < pattern.size(); ++i) {
    pattern[i] = static_cast<uint8_t>(i % period);
  }
  std::vector<uint8_t> piece(pattern.size());
  for (uint64_t start = 0; start < count; start += pattern.size()) {
    const uint64_t size = std::min<uint64_t>(pattern.size(), count - start);
    piece.resize(size);
    pattern.resize(size);
    bytes.view({size}, {1}, static_cast<int64_t>(start))
        .read(std::as_writable_bytes(std::span(piece)));
    if (piece != pattern) {
      return all_equal(piece, pattern) << ", counting from byte " << start;
    }
  }
  return testing::AssertionSuccess();
}

void expect_fill(const Kernel& kernel, const Plan& plan, uint64_t count) {
  constexpr uint64_t guard = 4096;
  const Array bytes = poisoned(kernel.device(), {count + guard}, DType::uint8);
  kernel.launch(plan, {bytes});
  EXPECT_TRUE(holds_pattern(bytes, count)) << to_string(plan);
  EXPECT_TRUE(all_equal(bytes.view({guard}, {1}, static_cast<int64_t>(count)),
                        std::vector<uint8_t>(guard, poison_byte)));
}

using LargeGrids = DeviceTest;
METALLOID_ON_EVERY_DEVICE(LargeGrids);

TEST_P(LargeGrids, AroundALoweredLimit) {
  const Kernel kernel =
      compile(source, {}, {.max_threads_per_axis = 65535}).kernel("fill");
  for (const uint64_t count : {65535, 65536, 65537, 5000000}) {
    const Plan plan = kernel.plan(Threads{count});
    EXPECT_TRUE(count == 65535 || plan.slice_count() > 1);
    expect_fill(kernel, plan, count);
  }
}

TEST_P(LargeGrids, PlanOf2To33ThreadsUnderHipLimits) {
  const Kernel kernel =
      compile(source, {}, {.limits = Limits::hip()}).kernel("fill");
  const Plan plan = kernel.plan(Threads{2 * two_to_32}, GroupSize{128});
  uint64_t next = 0;
  for (uint64_t index = 0; index < plan.slice_count(); ++index) {
    const Slice slice = plan.slice(index);
    EXPECT_LT(slice.blocks.x * plan.block_size.x, two_to_32);
    EXPECT_EQ(slice.first_block.x * plan.block_size.x, next);
    next += slice.threads.x;
  }
  EXPECT_EQ(next, 2 * two_to_32);
}

TEST_P(LargeGrids, SlowUlongPositionFills2To32Plus5Bytes) {
  const Library library = compile(source);
  const Kernel kernel = library.kernel("fill");
  const Plan plan = kernel.plan(Threads{two_to_32 + 5});
  EXPECT_EQ(plan.slice_count(), 1U);
  expect_fill(kernel, plan, two_to_32 + 5);
  EXPECT_TRUE(throws<LaunchError>(
      [&] { library.kernel("fill_uint").plan(Threads{two_to_32 + 5}); },
      {{"uint", "ulong"}}));
}

TEST_P(LargeGrids, Slow2To32Minus1Threads) {
  const Kernel kernel = compile(source).kernel("fill_uint");
  expect_fill(kernel, kernel.plan(Threads{two_to_32 - 1}), two_to_32 - 1);
}

TEST_P(LargeGrids, Slow2To32ThreadsUnderMetalLimits) {
  const Kernel kernel =
      compile(source, {}, {.limits = Limits::metal()}).kernel("fill_uint");
  const Plan plan = kernel.plan(Threads{two_to_32});
  EXPECT_EQ(plan.slice_count(), 2U);
  expect_fill(kernel, plan, two_to_32);
}

TEST_P(LargeGrids, Slow2To32Plus1ThreadsUnderMetalLimits) {
  const Kernel kernel =
      compile(source, {}, {.limits = Limits::metal()}).kernel("fill");
  const Plan plan = kernel.plan(Threads{two_to_32 + 1});
  EXPECT_EQ(plan.slice_count(), 2U);
  expect_fill(kernel, plan, two_to_32 + 1);
}

}  // namespace
}  // namespace metalloid::test
