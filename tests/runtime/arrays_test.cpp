#include <bit>
#include <cmath>

#include "base/numbers.h"
#include "support/fixture.h"

namespace metalloid::test {
namespace {

using Arrays = DeviceTest;
METALLOID_ON_EVERY_DEVICE(Arrays);

TEST_P(Arrays, ViewsReadAndWriteInRowMajorOrder) {
  const Array base = upload<int>({0, 1, 2, 3, 4, 5});
  EXPECT_TRUE(all_equal<int>(base.view({3, 2}, {1, 3}), {0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(all_equal<int>(base.view({2, 2}, {-3, 1}, 4), {4, 5, 1, 2}));
  EXPECT_TRUE(all_equal<int>(base.view({3}, {0}, 5), {5, 5, 5}));
  const std::vector<int> values = {10, 11, 12, 13, 14, 15};
  base.view({3, 2}, {1, 3}).write(std::as_bytes(std::span(values)));
  base.view({2}, {-4}, 5).write(std::as_bytes(std::span(values).first(2)));
  EXPECT_TRUE(all_equal<int>(base, {10, 11, 14, 11, 13, 10}));
}

TEST_P(Arrays, RefuseWhatWouldLeaveTheirMemory) {
  const Array base = device().zeros({2, 3}, DType::int16);
  EXPECT_THROW(base.view({7}, {1}), ArgumentError);
  EXPECT_THROW(base.view({2}, {-1}), ArgumentError);
  EXPECT_THROW(base.view({3}, {INT64_MIN}), ArgumentError);
  EXPECT_THROW(base.view({1}, {1}, INT64_MAX), ArgumentError);
  EXPECT_THROW(base.view({1, 1}, {1}), ArgumentError);
  EXPECT_THROW(base.view({3}, {2}).reshape({3}), ArgumentError);
  EXPECT_THROW(base.reinterpret(DType::int64), ArgumentError);
  EXPECT_TRUE(throws<ArgumentError>([&] { base.reshape({4, 2}); }, {{}, 8, 6}));
  EXPECT_TRUE(
      throws<ArgumentError>([&] { base.to_vector<int>(); }, {{}, 24, 12}));
  EXPECT_THROW(device().default_stream().fill_bytes(base.read_only(), 0),
               ArgumentError);
  EXPECT_THROW(device().wrap({.shape = {1}}), ArgumentError);
}

TEST_P(Arrays, RefuseSizesThatOverflowOrDoNotFit) {
  const Device on = device();
  EXPECT_THROW(on.empty({1ULL << 32, 1ULL << 32}, DType::uint8), ArgumentError);
  EXPECT_TRUE(
      throws<DeviceError>([&] { on.empty({1ULL << 50}, DType::uint8); },
                          {{}, 1ULL << 50, on.limits().max_buffer_bytes}));
  EXPECT_EQ(on.zeros({1ULL << 62, 1ULL << 62, 0}, DType::int32).size(), 0U);
}

TEST_P(Arrays, CopyBetweenOverlappingViews) {
  const Array base = upload<int>({0, 1, 2, 3});
  device().default_stream().copy(base.view({3}, {1}), base.view({3}, {1}, 1));
  EXPECT_TRUE(all_equal<int>(base, {0, 0, 1, 2}));
}

TEST(Devices, NeverFallBack) {
  for (const char* name :
       {"", "gpu", "cpu:1", "cuda:", "cuda:-1", "cuda:9999"}) {
    EXPECT_THROW(Device::open(name), DeviceError) << name;
  }
  EXPECT_THROW(Device::open("cpu", {.max_group_size = 0}), ArgumentError);
  EXPECT_EQ(
      Device::open("cpu", {.max_group_size = 5000}).limits().max_group_size,
      1024U);
}

std::optional<uint64_t> stored(Number number, DType dtype) {
  uint64_t bits = 0;
  return detail::store_number(number, dtype,
                              reinterpret_cast<std::byte*>(&bits))
             ? std::optional(bits)
             : std::nullopt;
}

TEST(Numbers, FitTheirTypeOrAreRefused) {
  EXPECT_EQ(stored(-128, DType::int8), 0x80U);
  EXPECT_EQ(stored(-129, DType::int8), std::nullopt);
  EXPECT_EQ(stored(128, DType::int8), std::nullopt);
  EXPECT_EQ(stored(-1, DType::uint64), std::nullopt);
  EXPECT_EQ(stored(INT64_MIN, DType::int64), 1ULL << 63);
  EXPECT_EQ(stored(3.0, DType::uint32), 3U);
  EXPECT_EQ(stored(2.5, DType::uint32), std::nullopt);
  EXPECT_EQ(stored(NAN, DType::int32), std::nullopt);
  EXPECT_EQ(stored(2, DType::boolean), std::nullopt);
  EXPECT_EQ(stored(65519, DType::float16), 0x7bffU);
  EXPECT_EQ(stored(65520, DType::float16), std::nullopt);
  EXPECT_EQ(stored(2049, DType::float16), 0x6800U);
  EXPECT_EQ(stored(2049.0000001, DType::float16), 0x6801U);
  EXPECT_EQ(stored(0x1.8p-25, DType::float16), 1U);
  EXPECT_EQ(stored(-INFINITY, DType::bfloat16), 0xff80U);
  EXPECT_EQ(stored(1e39, DType::float32), std::nullopt);
}

TEST(Numbers, RoundToFloatAsTheProcessorDoes) {
  for (int step = 0; step < 20000; ++step) {
    const double value = std::ldexp(std::sin(step), step % 290 - 165);
    ASSERT_EQ(stored(value, DType::float32),
              std::bit_cast<uint32_t>(static_cast<float>(value)))
        << value;
  }
  const uint64_t just_past_a_tie = (1ULL << 62) + (1ULL << 38) + 1;
  EXPECT_EQ(stored(just_past_a_tie, DType::float32), 0x5e800001U);
}

}  // namespace
}  // namespace metalloid::test
