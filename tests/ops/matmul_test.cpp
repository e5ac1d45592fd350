#include <algorithm>

#include "base/shared_library.h"
#include "layouts.h"
#include "metalloid/linalg.h"
#include "ops/vendor/blas_product.h"
#include "problem.h"

namespace metalloid::test {
namespace {

constexpr DType f32 = DType::float32;
constexpr ops::MatrixTuning in_threads = {.use_libraries = false,
                                          .use_simdgroups = false};
constexpr ops::MatrixTuning in_tiles = {.use_libraries = false,
                                        .use_simdgroups = true};

/// For operands of three axes. A batch of 1 is broadcast.
Expected product_of(const Array& a, const Array& b) {
  const Values left = to_doubles(a);
  const Values right = to_doubles(b);
  const uint64_t m = a.shape()[1];
  const uint64_t k = a.shape()[2];
  const uint64_t n = b.shape()[2];
  Expected expected;
  for (uint64_t i = 0; i < std::max(a.shape()[0], b.shape()[0]) * m * n; ++i) {
    const uint64_t matrix = i / n / m;
    const double* row = &left[(matrix % a.shape()[0] * m + i / n % m) * k];
    const double* column = &right[matrix % b.shape()[0] * k * n + i % n];
    double sum = 0;
    double size = 0;
    for (uint64_t j = 0; j < k; ++j) {
      sum += row[j] * column[j * n];
      size += std::abs(row[j] * column[j * n]);
    }
    // A tenth of the usual allowance, which TF32 would be far outside.
    expected.add(sum, size / 10);
  }
  return expected;
}

class Matmul : public DeviceTest {
 protected:
  Array random(const Shape& shape, DType dtype = f32) {
    return random_array(lowered(), shape, dtype, ++seed_);
  }
  Array transposed(const Shape& shape, DType dtype = f32) {
    return with_axes_swapped(random({shape[0], shape[2], shape[1]}, dtype), 1,
                             2);
  }

  /// Small enough that most launches here are cut into slices.
  Device lowered() const {
    return device({.limits = Limits{.max_groups_per_axis = {3, 3, 3}}});
  }

  testing::AssertionResult is_right(const Array& a, const Array& b,
                                    const ops::MatrixTuning& tuning = {}) {
    return agrees(ops::matmul(a, b, poisoning(device()), tuning),
                  product_of(a, b));
  }

  void check_layouts(const ops::MatrixTuning& tuning) {
    const Shape a = {3, 67, 19};
    const Shape b = {3, 19, 21};
    EXPECT_TRUE(is_right(random(a), random(b), tuning));
    EXPECT_TRUE(is_right(random(a), random({1, 19, 21}), tuning));
    EXPECT_TRUE(is_right(backwards_by_twos(random({1, 67, 38}), 2),
                         backwards_by_twos(random({6, 19, 21}), 0), tuning));

    const Array left = transposed(a);
    const Array right = transposed(b);
    for (const Array& out :
         {with_axes_swapped(poisoned({3, 21, 67}, f32), 1, 2),
          backwards_by_twos(poisoned({3, 67, 42}, f32), 2)}) {
      ops::matmul(left, right, {.out = out}, tuning);
      EXPECT_TRUE(agrees(out, product_of(left, right)));
    }
  }

 private:
  uint64_t seed_ = 0;
};
METALLOID_ON_EVERY_DEVICE(Matmul);

TEST_P(Matmul, AnyLayoutByDefault) { check_layouts({}); }

TEST_P(Matmul, SlowAnyLayoutInOurKernels) {
  check_layouts(in_threads);
  check_layouts(in_tiles);
  check_layouts({.use_libraries = false});
}

TEST_P(Matmul, NarrowTypesPastTheEdgeOfEveryBlock) {
  const DType bfloat = DType::bfloat16;
  const Array a = random({1, 199, 139}, bfloat);
  EXPECT_TRUE(is_right(a, random({1, 139, 147}, bfloat)));
  EXPECT_TRUE(is_right(a, transposed({1, 139, 147}, bfloat)));
  EXPECT_TRUE(is_right(a, random({1, 139, 1}, bfloat)));
  EXPECT_TRUE(
      is_right(random({2, 2, 139}, bfloat), transposed({2, 139, 21}, bfloat)));
}

TEST_P(Matmul, SlowNarrowTypesAreRoundedOnce) {
  const DType half = DType::float16;
  const DType bfloat = DType::bfloat16;
  for (const ops::MatrixTuning& tuning : {ops::MatrixTuning{}, in_tiles}) {
    EXPECT_TRUE(is_right(random({1, 130, 72}, half), random({1, 72, 136}, half),
                         tuning));
    EXPECT_TRUE(is_right(random({2, 20, 40}, bfloat),
                         transposed({2, 40, 70}, bfloat), tuning));
  }
  EXPECT_TRUE(is_right(random({1, 5, 100}, bfloat), random({1, 100, 9}, bfloat),
                       {.max_length = 7}));
}

TEST_P(Matmul, EveryLimitIsCrossed) {
  for (const uint64_t batch : {3, 4, 5}) {
    EXPECT_TRUE(is_right(random({batch, 17, 9}), random({batch, 9, 21}),
                         {.max_batch = 4}));
  }
  for (const ops::MatrixTuning& tuning :
       {ops::MatrixTuning{.max_length = 4}, {.max_elements = 100}}) {
    EXPECT_TRUE(is_right(random({3, 17, 9}), random({3, 9, 21}), tuning));
  }
}

TEST_P(Matmul, CasesThatOthersGotWrong) {
  const Array one = lowered().array<float>({1});
  const auto ones = [&](const Shape& shape) {
    return one.view(shape, Strides(shape.size()));
  };
  for (const uint64_t batch : {0, 65535, 65536, 65537}) {
    const Array b = device().array(std::vector<float>(batch * 4, 1));
    const Array a = device().array(std::vector<float>(batch * 8, 1));
    const Array y = ops::matmul(a.reshape({batch, 2, 4}),
                                b.reshape({batch, 4, 1}), poisoning(device()));
    EXPECT_EQ(y.shape(), (Shape{batch, 2, 1}));
    EXPECT_TRUE(all_equal(y, std::vector<float>(batch * 2, 4)));
  }
  EXPECT_TRUE(all_close(
      ops::einsum("b i d, b j d -> b i j", ones({9, 16, 40}), ones({9, 16, 40}),
                  poisoning(device()), {.max_elements = 1024}),
      40, {}));
  EXPECT_TRUE(is_right(random({1, 4, 5}), random({1, 5, 1})));
}

// These cross 2^12 elements as the shapes in test_large_matrices.py cross 2^31.
TEST_P(Matmul, BatchesPastALimitOnElementsKeepTheirOwnValues) {
  constexpr ops::MatrixTuning limit = {.max_batch = 63, .max_elements = 4095};
  constexpr uint64_t batch = 80;
  std::vector<float> matrices(batch * 8 * 8);
  std::vector<float> expected(batch * 8);
  for (size_t i = 0; i < matrices.size(); ++i) {
    matrices[i] = static_cast<float>(i / 64 % 7);
    expected[i / 8] = 8 * matrices[i];
  }
  const auto ones = [&](const Shape& shape) {
    return upload(std::vector<float>(shape[0] * shape[1] * shape[2], 1))
        .reshape(shape);
  };
  EXPECT_TRUE(
      all_equal(ops::matmul(upload(matrices).reshape({batch, 8, 8}),
                            ones({batch, 8, 1}), poisoning(device()), limit),
                expected));
  EXPECT_TRUE(all_close(ops::matmul(ones({17, 16, 1}), ones({17, 1, 16}),
                                    poisoning(device()), limit),
                        1, {}));
}

TEST_P(Matmul, SlowALongSumKeepsItsLastTerms) {
  constexpr uint64_t length = (1 << 24) + (1 << 20) + 2;
  const Array ones = upload<float>({1}).view({length}, {0});
  EXPECT_TRUE(all_close(ops::matmul(ones, ones, {}, in_threads), length, {}));
}

TEST_P(Matmul, AnEmptyInnerDimensionGivesZeros) {
  const Array y =
      ops::matmul(random({2, 0}), random({0, 3}), poisoning(device()));
  EXPECT_TRUE(all_equal(y, std::vector<float>(6)));
}

TEST_P(Matmul, TheResultMayOverlapAnOperand) {
  const Array a = random({1, 19, 19});
  const Expected expected = product_of(a, a);
  EXPECT_TRUE(agrees(ops::matmul(a, a, {.out = a}), expected));
}

TEST_P(Matmul, AResultTooLargeIsRefusedWithItsSize) {
  const Array column = upload<float>({1}).view({1 << 22, 1}, {0, 0});
  EXPECT_TRUE(throws<DeviceError>(
      [&] { ops::einsum("ik,jk->ij", column, column); },
      {{"[einsum]", "(4194304, 4194304)"}, uint64_t{1} << 46}));
}

/// Counts the visits to each element of the result, in place of a product.
class CountingBlas : public ops::Blas {
 public:
  explicit CountingBlas(const ops::MatrixTuning& limits) : limits_(limits) {}

  bool multiply(const ops::Call& /*call*/, const ops::Gemm& g) const override {
    EXPECT_LE(std::max({g.m, g.n, g.k}), limits_.max_length);
    EXPECT_LE(g.count, limits_.max_batch);
    for (const auto& [matrix, size] :
         {std::pair(g.a, g.m * g.k), {g.b, g.k * g.n}, {g.c, g.m * g.n}}) {
      EXPECT_LE((g.count - 1) * matrix.batch_stride + size,
                limits_.max_elements);
    }
    auto* c = reinterpret_cast<float*>(g.c.data);
    for (int i = 0; i < g.count * g.m * g.n; ++i) {
      ++c[i / g.m / g.n * g.c.batch_stride + i / g.m % g.n * g.c.leading +
          i % g.m];
    }
    return true;
  }

 private:
  ops::MatrixTuning limits_;
};

TEST(BlasProduct, CallsKeepToTheLimitsAndWriteTheResultOnceInPlace) {
  const Device cpu = Device::open("cpu");
  const ops::Options options;
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const auto length = [&](uint64_t most) { return random.between(1, most); };
    const uint64_t outer = length(3);
    const uint64_t inner = length(9);
    const uint64_t m = length(80);
    const uint64_t k = length(5);
    const uint64_t n = length(9);
    const ops::MatrixTuning limits = {.max_length = k - 1 + length(70),
                                      .max_batch = length(5),
                                      .max_elements = k - 1 + length(900)};
    const ops::Product product = {cpu.empty({outer, inner, m, k}, f32),
                                  cpu.empty({outer, inner, k, n}, f32),
                                  cpu.zeros({outer, inner, m, n}, f32)};
    ASSERT_TRUE(ops::multiply_with(CountingBlas(limits),
                                   {"matmul", "a", product.a, options}, product,
                                   limits));
    ASSERT_TRUE(all_close(product.out, 1, {})) << "trial " << trial;
  }
}

TEST_P(Matmul, AnInstalledLibraryIsFound) {
  const bool is_installed =
      on_cpu() ? find_library("libopenblas.so.0").has_value()
               : device().info().target == Target::cuda &&
                     find_library("libcublas.so.13").has_value();
  if (!is_installed) {
    skip("Not run: the loader knows no library of products for this device.");
  }
  EXPECT_NE(ops::find_blas(device(), f32), nullptr);
}

}  // namespace
}  // namespace metalloid::test
