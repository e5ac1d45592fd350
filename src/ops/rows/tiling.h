#pragma once

#include <cstdint>
#include <optional>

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
  bool sums_twice = false;
  bool has_exponentials = false;

  /// The bytes of one column's weight and bias together.
  uint64_t weight_bytes = 0;
  uint64_t rows = 1;
};

/// What the device has, besides the tuning that is fitted to it.
struct Room {
  uint64_t cores = 1;
  uint64_t cluster_size = 1;
  uint64_t threadgroup_bytes = 0;
};

/// How the threads of one kernel cover rows; kernels/README.md has the terms.
struct Tiling {
  uint64_t pack = 1;
  uint64_t packs = 1;
  uint64_t whole_packs = 0;

  /// More than `group_size` are a cluster.
  uint64_t lanes = 1;
  uint64_t rows = 1;
  uint64_t band = 1;
  uint64_t group_size = 1;
  uint64_t thread_room = 1024;
  bool is_peeled = false;
  bool descends = false;
  bool keeps_words = false;

  /// The threadgroup memory that holds a group's weights, if any does.
  uint64_t staged_bytes = 0;

  /// How many rows ahead a team has the cache filled, if it does.
  uint64_t prefetch_distance = 0;

  /// One thread loops over the tiles, which have `pack` elements and any
  /// alignment.
  bool is_walked = false;

  /// Tiles in a row, and whether they cover it exactly.
  uint64_t tiles = 1;
  bool is_full = false;

  uint64_t groups_for(uint64_t teams) const;

  /// How many teams so many cores run at once.
  uint64_t resident_teams(uint64_t cores) const;
};

/// One team holds the whole row. Nothing if it is too long for that.
std::optional<Tiling> tiling_to_hold(const RowShape& shape,
                                     const Tuning& tuning, const Room& room);

/// For the passes over a row that is too long to hold.
Tiling tiling_to_stream(const RowShape& shape, const Tuning& tuning);
Tiling tiling_to_measure(RowShape shape, const Tuning& tuning);
Tiling tiling_to_merge(const Tuning& tuning);
Tiling tiling_to_apply(const RowShape& shape, const Tuning& tuning,
                       const Room& room);

/// For a team of one, in every pass but the merge.
Tiling tiling_to_walk(const RowShape& shape);

}  // namespace metalloid::ops
