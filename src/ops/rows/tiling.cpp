#include "ops/rows/tiling.h"

#include <algorithm>
#include <array>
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

/// Whether a thread's sums of columns take most of its registers.
bool is_crowded(const RowShape& shape) {
  return shape.sums_twice && shape.widest_pack == 8;
}

/// What a thread holds as floats. On a GPU, one that sums columns is given more
/// registers, unless edges would take those too.
uint64_t most_packs(const RowShape& shape, const Tiling& tiling,
                    const Tuning& tuning) {
  const bool has_more = shape.sums_columns && tuning.max_lanes > 1 &&
                        !(tiling.is_peeled && is_crowded(shape));
  const uint64_t packs = shape.has_gradient && !has_more
                             ? divide_rounding_up(tuning.packs, 2)
                             : tuning.packs;
  return tiling.pack * 2 < shape.widest_pack ? 2 * packs : packs;
}

/// The threads that one core has registers for, if each holds so many packs.
/// With any more they spill, which costs up to half of the speed.
uint64_t thread_room(const RowShape& shape, uint64_t pack, uint64_t packs) {
  if (!shape.sums_columns) {
    return 1024;
  }
  if (packs <= 2) {
    return packs * pack <= 4 ? 768 : 512;
  }
  return packs * pack > 24 && is_crowded(shape) ? 256 : 384;
}

uint64_t teams_per_group(const Tiling& tiling) {
  return std::max<uint64_t>(tiling.group_size / tiling.lanes, 1);
}

/// Of a tiling that has its lanes and packs, and a cluster's its group size.
Tiling completed(Tiling tiling, const RowShape& shape, const Tuning& tuning) {
  const uint64_t tile_packs = tiling.packs * tiling.lanes;
  tiling.tiles = divide_rounding_up(shape.columns / tiling.pack, tile_packs);
  tiling.is_full = shape.columns % (tile_packs * tiling.pack) == 0;
  if (tiling.is_full) {
    tiling.whole_packs = tiling.packs;
  } else if (tiling.tiles == 1) {
    const uint64_t head = tiling.is_peeled ? tiling.pack - 1 : 0;
    tiling.whole_packs = (shape.columns - head) / tiling.pack / tiling.lanes;
  }
  if (tiling.group_size == 1) {
    tiling.group_size =
        tiling.lanes > simd_lanes
            ? tiling.lanes
            : std::max<uint64_t>(tiling.lanes, tuning.group_size);
  }
  if (tiling.rows > 1 || shape.sums_columns) {
    // Rows that are a multiple of the pack apart have the same edges.
    tiling.band =
        std::max(teams_per_group(tiling), tiling.is_peeled ? tiling.pack : 1);
  }
  return tiling;
}

/// A team that sums columns goes down many rows, and leaves their weights in
/// threadgroup memory, since its registers are full.
Tiling descending(Tiling tiling, const RowShape& shape, const Tuning& tuning,
                  const Room& room) {
  if (!shape.sums_columns) {
    return tiling;
  }
  tiling.descends = true;
  tiling.thread_room = std::max(tiling.group_size,
                                thread_room(shape, tiling.pack, tiling.packs));
  tiling.rows = tiling.packs == 1 ? tuning.rows_ahead : 1;
  if (tuning.max_lanes > 1) {
    // Half is left for the team's own slots, and for other groups.
    const uint64_t bytes =
        tiling.group_size * tiling.packs * tiling.pack * shape.weight_bytes;
    tiling.staged_bytes = bytes <= room.threadgroup_bytes / 2 ? bytes : 0;
    tiling.keeps_words = true;
  }
  return tiling;
}

/// For a row that part or all of a SIMD group can hold.
Tiling in_simd_group(Tiling tiling, const RowShape& shape,
                     const Tuning& tuning) {
  const uint64_t row_packs = shape.columns / tiling.pack;
  const uint64_t packs = most_packs(shape, tiling, tuning);
  const uint64_t min_lanes =
      tiling.is_peeled
          ? min_peeling_lanes
          : std::min<uint64_t>(tuning.min_lanes,
                               std::bit_floor(std::max<uint64_t>(
                                   shape.columns / shape.widest_pack, 1)));
  tiling.lanes =
      std::max(std::bit_ceil(divide_rounding_up(row_packs, packs)), min_lanes);
  tiling.packs = divide_rounding_up(row_packs, tiling.lanes);
  if (tuning.max_lanes == 1) {
    return tiling;
  }
  // Rows share their weights, which as floats would spill two packs of each.
  if (tiling.packs == 2 && packs > 2 && tiling.pack == 8 &&
      shape.weight_bytes != 0 && !shape.sums_columns &&
      2 * tiling.lanes <= std::min<uint64_t>(simd_lanes, tuning.max_lanes)) {
    tiling.lanes *= 2;
    tiling.packs = 1;
  }
  tiling.rows = std::max<uint64_t>(packs / tiling.packs, 1);
  return tiling;
}

/// The most of each that a way to hold a row may take.
struct Choice {
  uint64_t packs;
  uint64_t group_size;
  uint64_t cluster_size;
  bool keeps_words = false;
};

/// Best first. Several groups should share a core, so that some load while
/// others wait.
std::array<Choice, 6> choices_for(const RowShape& shape, uint64_t pack,
                                  uint64_t packs, uint64_t cluster) {
  if (shape.sums_columns) {
    const uint64_t whole = thread_room(shape, pack, packs);
    const uint64_t more = whole == 256 ? packs + 1 : packs;
    return {{{packs, 128, 1},
             {more, 128, 1},
             {packs, whole, 1},
             {more, whole, 1},
             {more, 128, cluster},
             {more, whole, cluster}}};
  }
  // Twice as many packs fit if no floats are held between the passes, but then
  // each exponential is worked out twice.
  return {{{packs, 512, 1},
           {2 * packs, 512, 1, true},
           {2 * packs, 256, cluster, true},
           {shape.has_exponentials ? packs + 1 : packs, 512, cluster},
           {2 * packs, 512, cluster, true},
           {2 * packs, 1024, cluster, true}}};
}

/// For a row that takes a group, or a cluster of them.
std::optional<Tiling> in_groups(Tiling tiling, const RowShape& shape,
                                const Tuning& tuning, const Room& room) {
  const uint64_t row_packs = shape.columns / tiling.pack;
  for (const Choice& most :
       choices_for(shape, tiling.pack, most_packs(shape, tiling, tuning),
                   room.cluster_size)) {
    const uint64_t lanes = divide_rounding_up(row_packs, most.packs);
    const uint64_t groups = divide_rounding_up(
        lanes, std::min<uint64_t>(most.group_size, tuning.max_lanes));
    if (groups <= most.cluster_size) {
      tiling.group_size =
          divide_rounding_up(lanes, groups * simd_lanes) * simd_lanes;
      tiling.lanes = groups * tiling.group_size;
      tiling.packs = divide_rounding_up(row_packs, tiling.lanes);
      tiling.keeps_words = most.keeps_words;
      return tiling;
    }
  }
  return std::nullopt;
}

/// The rows that a device's cores are working on hold about this much for each.
/// More than that would leave the cache before it was used.
uint64_t prefetch_distance(const Tiling& tiling, const RowShape& shape,
                           const Room& room) {
  constexpr uint64_t bytes_per_core = 40 << 10;
  const uint64_t row_bytes = shape.columns * pack_bytes / shape.widest_pack *
                             (shape.has_gradient ? 2 : 1);
  const bool is_wanted = room.cluster_size > 1 && !shape.sums_columns &&
                         tiling.pack == shape.widest_pack && tiling.lanes > 256;
  return is_wanted ? divide_rounding_up(room.cores * bytes_per_core, row_bytes)
                   : 0;
}

}  // namespace

uint64_t Tiling::groups_for(uint64_t teams) const {
  return divide_rounding_up(teams, teams_per_group(*this)) *
         divide_rounding_up(lanes, group_size);
}

uint64_t Tiling::resident_teams(uint64_t cores) const {
  const uint64_t teams =
      cores * (thread_room / group_size) * group_size / lanes;
  // A cluster's cores must be neighbours, so some are left over.
  return std::max<uint64_t>(lanes > group_size ? teams * 7 / 8 : teams, 1);
}

std::optional<Tiling> tiling_to_hold(const RowShape& shape,
                                     const Tuning& tuning, const Room& room) {
  const Tiling packed = with_pack(shape, tuning);
  const uint64_t simd_packs = std::min<uint64_t>(simd_lanes, tuning.max_lanes) *
                              most_packs(shape, packed, tuning);
  // Rows that are only read are better streamed by a SIMD group each, which
  // needs no barrier, unless they are too few and too small to repay a merge.
  const bool wants_groups =
      shape.writes_elements ||
      (shape.rows * simd_lanes < room.cores * 1024 &&
       shape.rows * shape.columns / shape.widest_pack <= room.cores * 32768);
  std::optional<Tiling> tiling;
  if (shape.columns / packed.pack <= simd_packs) {
    tiling = in_simd_group(packed, shape, tuning);
  } else if (wants_groups && tuning.max_lanes > simd_lanes) {
    tiling = in_groups(packed, shape, tuning, room);
  }
  if (!tiling) {
    return std::nullopt;
  }
  tiling->prefetch_distance = prefetch_distance(*tiling, shape, room);
  return descending(completed(*tiling, shape, tuning), shape, tuning, room);
}

Tiling tiling_to_stream(const RowShape& shape, const Tuning& tuning) {
  Tiling tiling = with_pack(shape, tuning);
  tiling.packs = most_packs(shape, tiling, tuning);
  tiling.lanes = tuning.max_lanes;
  return completed(tiling, shape, tuning);
}

Tiling tiling_to_measure(RowShape shape, const Tuning& tuning) {
  shape.sums_columns = false;
  Tiling tiling = with_pack(shape, tuning);
  tiling.packs = most_packs(shape, tiling, tuning);
  tiling.lanes = std::min<uint64_t>(simd_lanes, tuning.max_lanes);
  return completed(tiling, shape, tuning);
}

Tiling tiling_to_merge(const Tuning& tuning) {
  const uint64_t lanes = std::min<uint64_t>(simd_lanes, tuning.max_lanes);
  return {.packs = 4,
          .lanes = lanes,
          .group_size = std::max<uint64_t>(lanes, tuning.group_size)};
}

Tiling tiling_to_apply(const RowShape& shape, const Tuning& tuning,
                       const Room& room) {
  Tiling tiling = with_pack(shape, tuning);
  tiling.packs = most_packs(shape, tiling, tuning);
  tiling.lanes = std::min<uint64_t>(
      std::max<uint64_t>(tuning.group_size, simd_lanes), tuning.max_lanes);
  return descending(completed(tiling, shape, tuning), shape, tuning, room);
}

Tiling tiling_to_walk(const RowShape& shape) {
  constexpr uint64_t cached_elements = 2048;
  return {.pack = cached_elements,
          .thread_room = 1,
          .is_walked = true,
          .tiles = divide_rounding_up(shape.columns, cached_elements)};
}

}  // namespace metalloid::ops
