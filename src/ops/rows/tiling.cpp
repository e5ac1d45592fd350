#include "ops/rows/tiling.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "ops/call.h"

namespace metalloid::ops {
namespace {

constexpr uint64_t simd_lanes = 32;

/// Each of a row's edges, of which there are up to 14, needs a lane.
constexpr uint64_t min_peeling_lanes = 16;

Tiling with_pack(const RowShape& shape, const Tuning& tuning) {
  const uint64_t widest = shape.widest_pack;
  const uint64_t pack = std::gcd(shape.aligned_pack, shape.columns);
  const bool is_peeled = pack < widest && shape.aligned_pack == widest &&
                         tuning.max_lanes >= min_peeling_lanes &&
                         shape.columns >= min_peeling_lanes * widest;
  return {.pack = is_peeled ? widest : pack, .is_peeled = is_peeled};
}

uint64_t most_packs(const RowShape& shape, const Tiling& tiling,
                    const Tuning& tuning) {
  const uint64_t packs =
      shape.has_gradient ? divide_rounding_up(tuning.packs, 2) : tuning.packs;
  return tiling.pack * 2 < shape.widest_pack ? 2 * packs : packs;
}

Tiling completed(Tiling tiling, const RowShape& shape, const Tuning& tuning) {
  const uint64_t tile_packs = tiling.packs * tiling.lanes;
  tiling.tiles = divide_rounding_up(shape.columns / tiling.pack, tile_packs);
  tiling.is_full = shape.columns % (tile_packs * tiling.pack) == 0;
  tiling.group_size = tiling.lanes > simd_lanes
                          ? tiling.lanes
                          : std::max<uint64_t>(tiling.lanes, tuning.group_size);
  if (shape.sums_columns) {
    tiling.rows *= tuning.rows_ahead;
  }
  if (tuning.max_lanes > 1 && (tiling.rows > 1 || shape.sums_columns)) {
    // Rows that are a multiple of the pack apart have the same edges.
    tiling.band = std::max(tiling.group_size / tiling.lanes,
                           tiling.is_peeled ? tiling.pack : 1);
  }
  return tiling;
}

}  // namespace

Tiling tiling_to_hold(const RowShape& shape, const Tuning& tuning) {
  Tiling tiling = with_pack(shape, tuning);
  const uint64_t row_packs = shape.columns / tiling.pack;
  // Sums of columns take half the registers. A row that is only read is better
  // streamed by one SIMD group, which needs no barrier.
  uint64_t max_lanes = tuning.max_lanes;
  if (shape.sums_columns || !shape.writes_elements) {
    max_lanes = std::min(max_lanes, shape.sums_columns ? 512 : simd_lanes);
  }
  // With edges as well, two packs would spill them.
  const uint64_t packs =
      shape.sums_columns && tiling.is_peeled && row_packs <= max_lanes
          ? 1
          : most_packs(shape, tiling, tuning);
  const uint64_t min_lanes =
      tiling.is_peeled
          ? min_peeling_lanes
          : std::min<uint64_t>(tuning.min_lanes,
                               std::bit_floor(std::max<uint64_t>(
                                   shape.columns / shape.widest_pack, 1)));
  tiling.lanes = std::min(
      std::max(std::bit_ceil(divide_rounding_up(row_packs, packs)), min_lanes),
      max_lanes);
  tiling.packs = std::min(divide_rounding_up(row_packs, tiling.lanes), packs);
  if (tuning.max_lanes > 1) {
    tiling.rows = std::max<uint64_t>(packs / tiling.packs, 1);
  }
  return completed(tiling, shape, tuning);
}

Tiling tiling_to_measure(const RowShape& shape, const Tuning& tuning) {
  Tiling tiling = with_pack(shape, tuning);
  tiling.packs = most_packs(shape, tiling, tuning);
  tiling.lanes = std::min<uint64_t>(simd_lanes, tuning.max_lanes);
  tiling = completed(tiling, shape, tuning);
  tiling.rows = tiling.band = 1;
  return tiling;
}

Tiling tiling_to_merge(const Tuning& tuning) {
  const uint64_t lanes = std::min<uint64_t>(simd_lanes, tuning.max_lanes);
  return {.packs = 4,
          .lanes = lanes,
          .group_size = std::max<uint64_t>(lanes, tuning.group_size)};
}

Tiling tiling_to_apply(const RowShape& shape, const Tuning& tuning) {
  Tiling tiling = with_pack(shape, tuning);
  tiling.packs = most_packs(shape, tiling, tuning);
  tiling.lanes = std::min<uint64_t>(
      std::max<uint64_t>(tuning.group_size, simd_lanes), tuning.max_lanes);
  return completed(tiling, shape, tuning);
}

Tiling tiling_to_walk(const RowShape& shape) {
  constexpr uint64_t cached_elements = 2048;
  return {.pack = cached_elements,
          .is_walked = true,
          .tiles = divide_rounding_up(shape.columns, cached_elements)};
}

}  // namespace metalloid::ops
