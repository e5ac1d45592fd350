#include <algorithm>
#include <cmath>

#include "mlx/mlx_fixture.h"

namespace metalloid::test {
namespace {

constexpr std::string_view source = R"(
#include <metal_common>
#include <metal_simdgroup>
using namespace metal;

#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/softmax.h"
#include "mlx/backend/metal/kernels/logsumexp.h"

instantiate_kernel("softmax", softmax_single_row, ELEMENT, float)
instantiate_kernel("softmax_looped", softmax_looped, ELEMENT, float)
instantiate_kernel("logsumexp", logsumexp, ELEMENT)
instantiate_kernel("logsumexp_looped", logsumexp_looped, ELEMENT)
)";

/// Half of the least positive half.
constexpr double underflow = 0x1p-25;

std::vector<double> logsumexp_of(const std::vector<double>& x, size_t width) {
  std::vector<double> result;
  for (const double* row = x.data(); row < x.data() + x.size(); row += width) {
    const double largest = *std::max_element(row, row + width);
    double sum = 0;
    for (size_t i = 0; i < width; ++i) {
      sum += std::exp(row[i] - largest);
    }
    result.push_back(largest + std::log(sum));
  }
  return result;
}

std::vector<double> softmax_of(std::vector<double> x, size_t width) {
  const std::vector<double> totals = logsumexp_of(x, width);
  for (size_t i = 0; i < x.size(); ++i) {
    x[i] = std::exp(x[i] - totals[i / width]);
  }
  return x;
}

class MlxSoftmax : public MlxTest {
 protected:
  void check_small_shapes(DType dtype) {
    const Library whole = compile(source, mlx_options(dtype));
    const Library sliced = compile(source, mlx_options(dtype), lowered());
    for (const size_t width : {1, 2, 5, 128, 1001, 4096, 4097, 10003}) {
      check_shape(whole, dtype, width, 1);
      check_shape(sliced, dtype, width, 4);
    }
  }

  /// One group of 32 for each row of 4, as MLX launches it: 2^27 rows are 2^32
  /// threads. `rows_per_slice` is what the limits allow.
  void check_many_rows(const std::vector<uint64_t>& row_counts,
                       const DeviceOptions& limits, uint64_t rows_per_slice) {
    constexpr DType dtype = DType::bfloat16;
    constexpr uint64_t width = 4;
    const Kernel kernel =
        compile(source, mlx_options(dtype), limits).kernel("softmax");
    const auto table = Random(1).reals(4096 * width, dtype, -4, 4);
    const auto expected = softmax_of(table, width);
    const Array in =
        hashed_rows(device(), {table, width}, row_counts.back(), dtype);
    for (const uint64_t rows : row_counts) {
      const Array out = poisoned({rows, width}, dtype);
      const Plan plan = kernel.plan(Groups{rows}, GroupSize{32});
      EXPECT_EQ(plan.slice_count(), (rows - 1) / rows_per_slice + 1);
      kernel.launch(plan, {in, out, width});
      EXPECT_TRUE(
          all_rows_close(out, {expected, width}, tolerance_for(dtype, 0)))
          << to_string(plan);
    }
  }

  void check_real_sizes(const DeviceOptions& limits, uint64_t rows_per_slice) {
    if (on_cpu()) {
      skip("2^32 cooperating threads and more take too long on a CPU.");
    }
    check_many_rows({(1 << 27) - 1, 1 << 27, (1 << 27) + 1000, 402653184},
                    limits, rows_per_slice);
  }

 private:
  void check_shape(const Library& library, DType dtype, size_t width,
                   uint64_t slices) {
    constexpr size_t rows = 11;
    auto x = Random(width).reals(rows * width, dtype, -6, 6);
    // exp() of these overflows unless the row's maximum is taken off first.
    std::fill_n(x.begin(), width, 2000);
    const Array in = upload_as(device(), x, dtype);

    // MLX's own choice of kernel and group size.
    const bool loops = width > 4096;
    const GroupSize size{loops ? 1024 : (width + 127) / 128 * 32};
    const auto run = [&](const std::string& name, size_t results) {
      const Kernel kernel = library.kernel(loops ? name + "_looped" : name);
      const Plan plan = kernel.plan(Groups{rows}, size);
      EXPECT_EQ(plan.slice_count(), slices);
      Array out = poisoned({results}, dtype);
      kernel.launch(plan, {in, out, width});
      return out;
    };
    EXPECT_TRUE(all_close(
        run("softmax", x.size()), softmax_of(x, width),
        tolerance_for(dtype, dtype == DType::float16 ? underflow : 0)))
        << "softmax of rows of " << width;
    EXPECT_TRUE(all_close(run("logsumexp", rows), logsumexp_of(x, width),
                          tolerance_for(dtype, 2e-6)))
        << "logsumexp of rows of " << width;
  }
};
METALLOID_ON_EVERY_DEVICE(MlxSoftmax);

TEST_P(MlxSoftmax, Float) { check_small_shapes(DType::float32); }
TEST_P(MlxSoftmax, Half) { check_small_shapes(DType::float16); }
TEST_P(MlxSoftmax, Bfloat) { check_small_shapes(DType::bfloat16); }

TEST_P(MlxSoftmax, RowsAroundALoweredLimit) {
  check_many_rows({(1 << 11) - 1, 1 << 11, (1 << 11) + 1000, 3 << 11},
                  {.max_threads_per_axis = (1 << 16) - 1}, (1 << 11) - 1);
}

TEST_P(MlxSoftmax, RowsPast2To27UnderCudaLimits) {
  check_real_sizes({.limits = Limits::cuda()}, (1U << 31) - 1);
}

TEST_P(MlxSoftmax, RowsPast2To27UnderMetalLimits) {
  check_real_sizes({.limits = Limits::metal()}, (1 << 27) - 1);
}

TEST_P(MlxSoftmax, ZerosInRowsOfTwoPastTheLimit) {
  const uint64_t limit = on_cpu() ? 1 << 11 : 1 << 27;
  const Kernel kernel = compile(source, mlx_options(DType::bfloat16),
                                {.max_threads_per_axis = limit * 32 - 1})
                            .kernel("softmax");
  const Array in = device().zeros({limit + 1000, 2}, DType::bfloat16);
  const Array out = poisoned(in.shape(), in.dtype());
  kernel.launch(kernel.plan(Groups{limit + 1000}, GroupSize{32}), {in, out, 2});
  EXPECT_TRUE(all_close(out, 0.5, {}));
}

}  // namespace
}  // namespace metalloid::test
