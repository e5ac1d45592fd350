#include "stdlib/evaluate.h"

namespace metalloid::test {
namespace {

class Logging : public StdlibTest {};
METALLOID_ON_EVERY_DEVICE(Logging);

const std::string printing = counted(R"(
  out[0] = in[0] == 7 ? printf("%d and %.1f\n", in[1], in[2] / 2.0f) : 1;
)");

TEST_P(Logging, PrintfFormatsItsValuesAndReturnsZero) {
  if (device().info().target == Target::metal) {
    GTEST_SKIP() << "Metal has no printf.";
  }
  testing::internal::CaptureStdout();
  const std::vector<int32_t> results =
      evaluate<int32_t>("int", printing, {7, -3, 5, 0, 0, 0}, 1);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "-3 and 2.5\n");
  EXPECT_TRUE(all_equal<int32_t>(results, {0, 1}));
}

}  // namespace
}  // namespace metalloid::test
