#pragma once

#include <cstdint>
#include <optional>

#include "ops/call.h"

namespace metalloid::ops {

/// How kernels/matmul.metal shares out a product. It changes speed, not
/// meaning.
struct ProductTiles {
  /// A group makes `rows` by `columns` results, `depth` terms at a time.
  uint32_t rows = 64;
  uint32_t columns = 64;
  uint32_t depth = 16;

  /// Its SIMD groups, as a grid over the tile.
  uint32_t simd_rows = 2;
  uint32_t simd_columns = 2;

  /// With 2, the next terms are stored while the present ones are used.
  uint32_t stages = 1;
};

/// out = a b for each matrix of a batch, summed in float32.
///
/// The shapes are (..., m, k), (..., k, n) and (..., m, n), with the same batch
/// axes, of any number; a stride of 0 broadcasts. All have one floating dtype,
/// and any strides and size. `out` overlaps neither input nor itself. The
/// caller has checked all that. With k = 0 the result is zeros.
struct MslProduct {
  Array a;
  Array b;
  Array out;

  /// By default, chosen for the device and the shape.
  std::optional<ProductTiles> tiles;
};

/// Queues it on the call's stream. It allocates and copies nothing.
void multiply_in_msl(const Call& call, const MslProduct& product);

}  // namespace metalloid::ops
