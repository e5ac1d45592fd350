#pragma once

#include <cstdint>

#include "metalloid/linalg.h"
#include "ops/call.h"

namespace metalloid::ops {

/// out = a b for each matrix of a batch.
///
/// The shapes are (..., m, k), (..., k, n) and (..., m, n), with the same batch
/// axes; a stride of 0 broadcasts. None is empty. `out` has the operands' type
/// or float32, and overlaps neither them nor itself.
struct Product {
  Array a;
  Array b;
  Array out;

  size_t batch_axes() const { return out.shape().size() - 2; }
  uint64_t rows() const { return out.shape()[batch_axes()]; }
  uint64_t columns() const { return out.shape().back(); }
  uint64_t depth() const { return a.shape().back(); }
  uint64_t matrices() const { return out.size() / rows() / columns(); }
};

/// The step from one row of a matrix to the next, and along a row.
inline int64_t row_stride(const Array& matrices) {
  return matrices.strides().rbegin()[1];
}
inline int64_t column_stride(const Array& matrices) {
  return matrices.strides().back();
}

/// Queues it, with a library or with our own kernels.
void multiply(const Call& call, const Product& product,
              const MatrixTuning& tuning);

}  // namespace metalloid::ops
