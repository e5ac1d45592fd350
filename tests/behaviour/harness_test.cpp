#include <cmath>

#include "support/fixture.h"

// The other tests are only as good as these conversions and checks.
namespace metalloid::test {
namespace {

TEST(Harness, ConversionsRoundToNearestEven) {
  EXPECT_EQ(to_half(1), 0x3c00);
  EXPECT_EQ(to_half(-0.0), 0x8000);
  EXPECT_EQ(to_half(2049), to_half(2048));
  EXPECT_EQ(to_half(2051), to_half(2052));
  EXPECT_EQ(to_half(65519), 0x7bff);
  EXPECT_EQ(to_half(65520), 0x7c00);
  EXPECT_EQ(to_half(0x1p-25), 0);
  EXPECT_EQ(to_half(0x1.01p-25), 1);
  EXPECT_EQ(to_bfloat(1 + 0x1p-8), 0x3f80);
  EXPECT_EQ(to_bfloat(1 + 0x3p-8), 0x3f82);
  for (uint32_t bits = 0; bits < 65536; ++bits) {
    ASSERT_TRUE(std::isnan(from_half(bits)) ||
                to_half(from_half(bits)) == bits);
    ASSERT_TRUE(std::isnan(from_bfloat(bits)) ||
                to_bfloat(from_bfloat(bits)) == bits);
  }
}

TEST(Harness, PoisonAndNanAreNeverClose) {
  const Device cpu = Device::open("cpu");
  for (const DType dtype : {DType::float32, DType::float16, DType::bfloat16}) {
    const Array array = poisoned(cpu, {1}, dtype);
    EXPECT_FALSE(all_close(array, 0.0, {1e30, 1e30}));
    EXPECT_FALSE(all_close(array, std::vector<double>{NAN}, {1e30, 1e30}));
  }
}

TEST(Harness, OneWrongElementAmongMillionsIsFound) {
  constexpr uint64_t rows = 1000003;
  const auto table = Random(1).reals(64 * 3, DType::float16);
  const Array array =
      hashed_rows(Device::open("cpu"), {table, 3}, rows, DType::float16);
  EXPECT_TRUE(all_rows_close(array, {table, 3}, {}));
  EXPECT_FALSE(all_rows_close(array.view({30}, {1}, 3), {table, 3}, {}));
  poison(array.view({1}, {1}, rows * 3 - 1));
  EXPECT_FALSE(all_rows_close(array, {table, 3}, {}));
}

}  // namespace
}  // namespace metalloid::test
