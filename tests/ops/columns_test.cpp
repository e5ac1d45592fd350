#include "problem.h"

namespace metalloid::test {
namespace {

using Columns = DeviceTest;
METALLOID_ON_EVERY_DEVICE(Columns);

using Formula = double (*)(const Values&);

double no_size(const Values& /*line*/) { return 0; }
double size_of_sum(const Values& line) {
  return reference::sum_of_magnitudes(line) / 16;
}

Expected along(const Array& x, size_t axis, Formula formula, Formula size) {
  const Values values = to_doubles(x);
  const uint64_t length = x.shape()[axis];
  uint64_t inner = 1;
  for (size_t after = axis + 1; after < x.shape().size(); ++after) {
    inner *= x.shape()[after];
  }
  Expected expected;
  Values line(length);
  for (uint64_t result = 0; result < values.size() / length; ++result) {
    for (uint64_t i = 0; i < length; ++i) {
      line[i] = values[(result / inner * length + i) * inner + result % inner];
    }
    expected.add(formula(line), size(line));
  }
  return expected;
}

testing::AssertionResult sums_are_right(const Array& x, size_t axis) {
  return agrees(ops::sum(x, static_cast<int>(axis), poisoning(x.device())),
                along(x, axis, reference::sum, size_of_sum));
}

Array random_array(const Device& device, const Shape& shape, DType dtype) {
  uint64_t size = 1;
  for (const uint64_t length : shape) {
    size *= length;
  }
  return upload_as(device, Random(size).reals(size, dtype, -1, 2), dtype)
      .reshape(shape);
}

TEST_P(Columns, SumsOfEveryShapeInSlices) {
  const Device lowered = device({.max_threads_per_axis = 256});
  for (const uint64_t rows : {1, 7, 64, 65, 129, 2081, 9001}) {
    for (const uint64_t width : {3, 4, 15, 16, 37}) {
      for (const uint64_t slabs : {1, 3}) {
        EXPECT_TRUE(sums_are_right(
            random_array(lowered, {slabs, rows, width}, DType::float32), 1))
            << slabs << " x " << rows << " x " << width;
      }
    }
  }
  EXPECT_TRUE(
      sums_are_right(random_array(lowered, {32, 4104}, DType::bfloat16), 0));
}

TEST_P(Columns, SumsThatThreadsShare) {
  // A GPU's strategies: one level, bands, and folded rows with a tail.
  ops::Options options = poisoning(device());
  options.tuning = ops::Tuning{.rows_per_sum = 32};
  for (const Shape& shape : {Shape{2, 77, 40}, Shape{1, 700, 37},
                             Shape{1, 20011, 24}, Shape{2, 30001, 3}}) {
    const Array x = random_array(device(), shape, DType::float32);
    EXPECT_TRUE(agrees(ops::sum(x, 1, options),
                       along(x, 1, reference::sum, size_of_sum)))
        << to_string(shape);
  }
}

TEST_P(Columns, SumsOfViews) {
  const Array x = random_array(device(), {720}, DType::float32);
  const Array permuted = x.view({5, 2, 6, 4, 3}, {6, 360, 1, 30, 120});
  for (size_t axis = 0; axis < 5; ++axis) {
    EXPECT_TRUE(sums_are_right(permuted, axis)) << axis;
  }
  EXPECT_TRUE(sums_are_right(x.view({90, 4}, {-8, -2}, 719), 0));
  EXPECT_TRUE(sums_are_right(x.view({90, 4}, {8, 1}, 4), 0));
  EXPECT_TRUE(sums_are_right(x.view({4, 90}, {1, 8}), 1));
}

TEST_P(Columns, SumOfABroadcastView) {
  const Array one = device({.max_threads_per_axis = 256}).array<float>({1});
  EXPECT_TRUE(all_close(
      ops::sum(one.view({32, 1 << 12}, {0, 0}), 0, poisoning(device())), 32,
      {}));
}

TEST_P(Columns, LongSumsStayAccurate) {
  // A running float32 sum of these is wrong by several per cent.
  const Array tenth = upload<float>({0.1F});
  const uint64_t rows = (1 << 24) + 1;
  EXPECT_TRUE(all_close(ops::sum(tenth.view({rows, 2}, {0, 0}), 0),
                        double{0.1F} * rows, {.relative = 1e-6}));
}

TEST_P(Columns, OnlyTheResultHasToBeInRange) {
  const Array x = upload<float>({3e38F, 1e30F, 0, INFINITY,  //
                                 3e38F, 1e30F, 3e38F, -2,    //
                                 -3e38F, 1e-30F, 3e38F, 1,   //
                                 1, 1e-40F, -1, 1})
                      .reshape({4, 4});
  EXPECT_TRUE(sums_are_right(x, 0));
  EXPECT_TRUE(agrees(ops::prod(x, 0), along(x, 0, reference::prod, no_size)));
}

TEST_P(Columns, SlowOtherReductions) {
  Values values = Random(1).reals(300 * 8, DType::float16, -2.7, 2.7);
  values[801] = NAN;
  values[802] = INFINITY;
  values[803] = -INFINITY;
  const Array x = upload_as(device(), values, DType::float16).reshape({300, 8});
  const ops::Options options = poisoning(device());
  const Formula one = [](const Values&) { return 1.0; };
  EXPECT_TRUE(
      agrees(ops::max(x, 0, options), along(x, 0, reference::max, no_size)));
  EXPECT_TRUE(
      agrees(ops::min(x, 0, options), along(x, 0, reference::min, no_size)));
  EXPECT_TRUE(agrees(ops::prod(x, 0, options),
                     along(x, 0, reference::prod, [](const Values& line) {
                       return std::abs(reference::prod(line));
                     })));
  EXPECT_TRUE(agrees(ops::logsumexp(x, 0, options),
                     along(x, 0, reference::logsumexp, one)));
}

}  // namespace
}  // namespace metalloid::test
