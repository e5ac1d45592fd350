// Every operation along contiguous rows. A row that fits one tile takes
// `process_tiles` alone, and one that stays in the cache takes `stream_rows`.
// A longer one takes `measure_parts`, `merge_parts` until one part is left,
// and, if elements are written, `process_tiles`. README.md lists the macros.

#include "exponentials.h"
#include "norms.h"
#include "reductions.h"
#include "team.h"
#include "tile.h"

// Room for more threads than a group has limits the registers that each takes,
// so that several groups share a core.
#if COLUMN_SUMS > 0 && GROUP_SIZE <= 512
#define THREAD_ROOM 512
#else
#define THREAD_ROOM 1024
#endif

#define ROW_KERNEL(name)                                                       \
  [[max_total_threads_per_threadgroup(THREAD_ROOM)]] kernel void name(         \
      device const ELEMENT* x, device const ELEMENT* gradient,                 \
      device const WEIGHT* weight, device const WEIGHT* bias,                  \
      device const LABEL* labels, device const Statistic* measured,            \
      device ELEMENT* out, device Statistic* parts,                            \
      device COLUMN_SUM* weight_sums, device COLUMN_SUM* bias_sums,            \
      device atomic_uint* has_bad_label, constant RowJob& job,                 \
      ulong position [[thread_position_in_grid]])

#define BUFFERS {x, gradient, weight, bias, labels, out, has_bad_label}

// Rescaling takes two rounds at most, and centring settles in three.
constant int max_reframings = 6;

struct Place {
  ulong team;
  ulong part;
};

inline Place place_of(ulong index, constant RowJob& job) {
  if (job.shares_columns != 0) {
    return {index % job.teams, index / job.teams};
  }
  return {index / job.parts, index % job.parts};
}

inline long load_label(Buffers buffers, ulong row) {
  return HAS_LABELS ? long(buffers.labels[row]) : 0;
}

inline bool is_ignored(long label, constant RowJob& job) {
  return HAS_LABELS && job.has_ignored_label != 0 && label == job.ignored_label;
}

inline bool is_refused(long label, Buffers buffers, constant RowJob& job) {
#if HAS_LABELS
  if (ulong(label) >= job.columns && !is_ignored(label, job)) {
    atomic_store_explicit(buffers.has_bad_label, 1u, memory_order_relaxed);
    return true;
  }
#endif
  return false;
}

#if WRITES_ELEMENTS

inline RowInputs inputs_of(ulong row, long label, Buffers buffers,
                           constant RowJob& job) {
  const float gradient = HAS_ROW_GRADIENT ? float(buffers.gradient[row]) : 0.0f;
  return {is_refused(label, buffers, job) ? NAN : gradient, job.eps,
          is_ignored(label, job)};
}

#else

inline void store_result(float4 sums, ulong row, long label, Buffers buffers,
                         constant RowJob& job) {
#if HAS_LABELS
  float result = 0.0f;
  if (is_refused(label, buffers, job)) {
    result = NAN;
  } else if (!is_ignored(label, job)) {
    result = Op::loss(sums, float(buffers.x[row * job.columns + label]));
  }
#else
  const float result = Op::result(sums);
#endif
  buffers.out[row] = ELEMENT(result);
}

#endif

inline void store_part(Statistic part, Place place, device Statistic* parts,
                       Buffers buffers, constant RowJob& job) {
#if !WRITES_ELEMENTS
  if (job.parts == 1) {
    store_result(part.sums, place.team, load_label(buffers, place.team),
                 buffers, job);
    return;
  }
#endif
  parts[place.team * job.parts + place.part] = part;
}

#if STAGE_WHOLE
inline Statistic measure_tile(thread const Tile& tile, thread Team& team,
                              Buffers buffers, ulong row_start, Window window,
                              constant RowJob& job) {
  const float shift = Op::is_centred && LANES == 1 ? tile.x[0].get(0) : 0.0f;
  Statistic whole = {float4(0.0f), Frame{shift, 1.0f}, float(job.columns), 0.0f};
  whole.sums = merge_team<Op>(team, sums_of(tile, buffers, window, whole.frame));
  int round = 0;
  NOT_UNROLLED while (round++ < max_reframings && Op::reframe(whole, job.eps)) {
    whole.sums = merge_team<Op>(
        team, sums_again(buffers, row_start, window, whole.frame));
  }
  return whole;
}
#endif

#if STAGE_WHOLE || STAGE_APPLY
// BAND neighbouring teams take neighbouring rows, and each moves on by BAND
// rows. A team loads ROWS rows ahead of the one that it works on.
ROW_KERNEL(process_tiles) {
  const Buffers buffers = BUFFERS;
  DECLARE_TEAM(team, position);
  const ulong index = position / LANES;
#if STAGE_WHOLE
  const Place place = {index, 0};
  if (index >= job.teams) {
    return;
  }
#else
  if (index >= job.teams * job.parts) {
    return;
  }
  // Backwards, since what was measured last is still in the cache.
  const Place place = place_of(job.teams * job.parts - 1 - index, job);
#endif
  const ulong columns = IS_FULL && STAGE_WHOLE ? PACKS * pack_step : job.columns;
  const uint rows_per_team = COLUMN_SUMS > 0 ? job.rows_per_team : ROWS;
  const ulong first_row =
      place.team / BAND * (BAND * ulong(rows_per_team)) + place.team % BAND;
  const uint row_count = uint(
      min((job.rows - first_row + (BAND - 1)) / BAND, ulong(rows_per_team)));
  const Window window = window_of(first_row, columns, place.part, team.lane);

  Tile ahead[ROWS] = {};
  long labels_ahead[ROWS] = {};
  UNROLLED for (uint r = 0; r < ROWS; ++r) {
    if (r == 0 || r < row_count) {
      load_tile(ahead[r], buffers, (first_row + r * BAND) * columns, window);
      labels_ahead[r] = load_label(buffers, first_row + r * BAND);
    }
  }
#if WRITES_ELEMENTS
  ColumnSums sums = {};
#endif
  for (uint done = 0; done < (COLUMN_SUMS > 0 ? row_count : 1); done += ROWS) {
    UNROLLED for (uint r = 0; r < ROWS; ++r) {
      if (r == 0 || done + r < row_count) {
        const ulong row = first_row + ulong(done + r) * BAND;
        const Tile tile = ahead[r];
        const long label = labels_ahead[r];
        if (COLUMN_SUMS > 0 && done + r + ROWS < row_count) {
          load_tile(ahead[r], buffers, (row + ROWS * BAND) * columns, window);
        }
#if STAGE_WHOLE
        const Statistic whole = measure_tile(tile, team, buffers, row * columns, window, job);
#else
        const Statistic whole = measured[row];
#endif
#if WRITES_ELEMENTS
        apply_to_tile(Op::finish(whole, inputs_of(row, label, buffers, job)),
                      tile, buffers, row * columns, window, label, sums);
#else
        if (team.lane == 0) {
          store_result(whole.sums, row, label, buffers, job);
        }
#endif
      }
    }
  }
#if COLUMN_SUMS > 0
  store_column_sums(weight_sums + place.team * columns, window, sums.weight);
#endif
#if COLUMN_SUMS > 1
  store_column_sums(bias_sums + place.team * columns, window, sums.bias);
#endif
}
#endif

#if STAGE_MEASURE || STAGE_STREAM
inline float count_in_part(Place place, constant RowJob& job) {
  const ulong packs = (job.columns - head_of(place.team, job.columns)) / PACK;
  const ulong length = ulong(job.tiles_per_part) * (PACKS * LANES);
  const ulong first = min(place.part * length, packs);
  const ulong edges = place.part == 0 ? job.columns - packs * PACK : 0;
  return float(min(packs - first, length) * PACK + edges);
}

inline Statistic measure_part(Place place, thread Team& team, Buffers buffers,
                              constant RowJob& job) {
  Statistic part = {float4(0.0f), Frame{0.0f, 1.0f}, count_in_part(place, job),
                    0.0f};
  int round = 0;
  do {
    float4 sums = Op::identity();
    Window window = window_of(place.team, job.columns,
                              place.part * job.tiles_per_part, team.lane);
    const long left = long(job.columns - window.column) / PACK;
    int reach = int(min(left, long(job.tiles_per_part) * (PACKS * LANES)));
    NOT_UNROLLED do {
      Tile tile = {};
      window.reach = reach;
      load_tile(tile, buffers, place.team * job.columns, window);
      sums = Op::merge(sums, sums_of(tile, buffers, window, part.frame));
      window.column += PACKS * pack_step;
      window.has_edge = false;
      reach -= PACKS * LANES;
    } while (reach > 0);
    part.sums = merge_team<Op>(team, sums);
  } while (round++ < max_reframings && Op::reframe(part, job.eps));
  return part;
}
#endif

#if STAGE_MEASURE
// A team takes one part of one row.
ROW_KERNEL(measure_parts) {
  const Buffers buffers = BUFFERS;
  DECLARE_TEAM(team, position);
  if (position / LANES >= job.teams * job.parts) {
    return;
  }
  const Place place = place_of(position / LANES, job);
  const Statistic part = measure_part(place, team, buffers, job);
  if (team.lane == 0) {
    store_part(part, place, parts, buffers, job);
  }
}
#endif

#if STAGE_STREAM
// A team reads its row, then goes back over it while it is still in the cache.
ROW_KERNEL(stream_rows) {
  const Buffers buffers = BUFFERS;
  DECLARE_TEAM(team, position);
  const ulong row = position / LANES;
  if (row >= job.rows) {
    return;
  }
  const long label = load_label(buffers, row);
  const Op::Factors factors =
      Op::finish(measure_part(Place{row, 0}, team, buffers, job),
                 inputs_of(row, label, buffers, job));
  NOT_UNROLLED for (uint index = job.tiles_per_part; index > 0; --index) {
    const Window window = window_of(row, job.columns, index - 1, team.lane);
    Tile tile = {};
    ColumnSums unused;
    load_tile(tile, buffers, row * job.columns, window);
    apply_to_tile(factors, tile, buffers, row * job.columns, window, label,
                  unused);
  }
}
#endif

#if STAGE_MERGE
// A team merges PACKS * LANES of a row's measured parts into one.
ROW_KERNEL(merge_parts) {
  const Buffers buffers = BUFFERS;
  if (position / LANES >= job.teams * job.parts) {
    return;
  }
  const Place place = place_of(position / LANES, job);
  const uint lane = uint(position % LANES);
  const Statistic nothing = {Op::identity(), Frame{0.0f, 1.0f}, 0.0f, 0.0f};
  Statistic given[PACKS];
  UNROLLED for (int k = 0; k < PACKS; ++k) {
    const ulong index = (place.part * PACKS + k) * LANES + lane;
    given[k] = nothing;
    if (index < job.measured_parts) {
      given[k] = measured[place.team * job.measured_parts + index];
    }
  }
  Statistic part = given[0];
  UNROLLED for (int k = 1; k < PACKS; ++k) {
    part = Op::merge_parts(part, given[k]);
  }
#if LANES > 1
  for (ushort step = 1; step < LANES; step *= 2) {
    const float4 rest = simd_shuffle_xor(
        float4(part.frame.shift, part.frame.scale, part.count, 0.0f), step);
    const Statistic other = {simd_shuffle_xor(part.sums, step),
                             Frame{rest.x, rest.y}, rest.z, 0.0f};
    part = Op::merge_parts(part, other);
  }
#endif
  if (lane == 0) {
    store_part(part, place, parts, buffers, job);
  }
}
#endif
