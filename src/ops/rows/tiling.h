#pragma once

#include <cstdint>

#include "metalloid/ops.h"

namespace metalloid::ops {

/// What the choice of a tiling depends on.
struct RowShape {
  uint64_t columns = 1;

  /// The elements in 16 bytes, and the most that every address is aligned to.
  uint64_t widest_pack = 1;
  uint64_t aligned_pack = 1;
  bool writes_elements = true;
  bool has_gradient = false;
  bool sums_columns = false;
};

/// How the threads of one kernel cover rows; kernels/README.md has the terms.
struct Tiling {
  uint64_t pack = 1;
  uint64_t packs = 1;
  uint64_t lanes = 1;
  uint64_t rows = 1;
  uint64_t band = 1;
  uint64_t group_size = 1;
  bool is_peeled = false;

  /// One thread loops over the tiles, which have `pack` elements and any
  /// alignment.
  bool is_walked = false;

  /// Tiles in a row, and whether they cover it exactly.
  uint64_t tiles = 1;
  bool is_full = false;
};

/// One team holds the whole row, if the result has one tile.
Tiling tiling_to_hold(const RowShape& shape, const Tuning& tuning);

/// For the passes over a row that is too long to hold.
Tiling tiling_to_measure(const RowShape& shape, const Tuning& tuning);
Tiling tiling_to_merge(const Tuning& tuning);
Tiling tiling_to_apply(const RowShape& shape, const Tuning& tuning);

/// For a team of one, in every pass but the merge.
Tiling tiling_to_walk(const RowShape& shape);

}  // namespace metalloid::ops
