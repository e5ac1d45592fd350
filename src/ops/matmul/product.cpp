#include "ops/matmul/product.h"

#include <algorithm>

#include "ops/matmul/msl_product.h"
#include "ops/vendor/blas.h"
#include "ops/vendor/blas_product.h"

namespace metalloid::ops {
namespace {

/// Our kernels keep one running sum for each result, which loses its last
/// terms if it grows too long.
constexpr uint64_t max_msl_depth = 65536;

/// A library spends longer on finding each such matrix than on its product.
bool is_many_tiny(const Product& product) {
  return product.matrices() > 65536 && product.depth() <= 4 &&
         product.rows() * product.columns() <= 4;
}

/// `count` runs of `length` along an axis, from `first`, as a new first axis.
Array runs_of(const Array& array, size_t axis, uint64_t first, uint64_t count,
              uint64_t length) {
  Shape shape = array.shape();
  Strides strides = array.strides();
  const int64_t stride = strides[axis];
  shape[axis] = length;
  shape.insert(shape.begin(), count);
  strides.insert(strides.begin(), stride * static_cast<int64_t>(length));
  return array.view(shape, strides, stride * static_cast<int64_t>(first));
}

/// Sums `depth` terms at a time into float32, so that the result is still
/// rounded once.
void multiply_in_parts(const Call& call, const Product& whole, uint64_t depth,
                       const MatrixTuning& tuning) {
  Shape shape = whole.out.shape();
  shape.insert(shape.begin(), divide_rounding_up(whole.depth(), depth));
  const Array parts = call.scratch(shape, DType::float32);
  const auto run = [&](uint64_t part, uint64_t count, uint64_t length) {
    const size_t axis = whole.batch_axes();
    shape[0] = count;
    multiply(call,
             {runs_of(whole.a, axis + 1, part * depth, count, length),
              runs_of(whole.b, axis, part * depth, count, length),
              parts.view(shape, parts.strides(),
                         static_cast<int64_t>(part * whole.out.size()))},
             tuning);
  };
  run(0, whole.depth() / depth, depth);
  if (whole.depth() % depth != 0) {
    run(whole.depth() / depth, 1, whole.depth() % depth);
  }
  add_parts(call, parts, whole.out);
}

}  // namespace

void multiply(const Call& call, const Product& product,
              const MatrixTuning& tuning) {
  const uint64_t max_depth = std::min(tuning.max_length, tuning.max_elements);
  if (product.depth() > max_depth) {
    multiply_in_parts(call, product, max_depth, tuning);
    return;
  }
  if (tuning.use_libraries && !is_many_tiny(product)) {
    const Blas* blas = find_blas(call.device(), product.a.dtype());
    if (blas != nullptr && multiply_with(*blas, call, product, tuning)) {
      return;
    }
  }
  if (product.depth() > max_msl_depth) {
    multiply_in_parts(call, product, max_msl_depth, tuning);
  } else {
    multiply_in_msl(call, product, tuning);
  }
}

}  // namespace metalloid::ops
