#pragma once

#include "ops/matmul/product.h"

namespace metalloid::ops {

/// Queues a kernel of kernels/matmul.metal. It allocates and copies nothing.
void multiply_in_msl(const Call& call, const Product& product,
                     const MatrixTuning& tuning);

/// Queues the sum of contiguous float32 `parts` over their first axis.
void add_parts(const Call& call, const Array& parts, const Array& out);

}  // namespace metalloid::ops
