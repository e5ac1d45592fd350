// Every operation along contiguous rows. A row that a group or a cluster holds
// as one tile takes `process_tiles` alone, and one that stays in the cache
// takes `stream_rows`. A longer one takes `measure_parts`, `merge_parts` until
// one part is left, and, if elements are written, `process_tiles`. README.md
// lists the macros.

#include "team.h"
#include "tile.h"

#if STAGE_WHOLE
// `own` is this lane's sums, in the first frame.
inline Statistic measure_row(float4 own, Frame frame, thread Team& team,
                             Buffers buffers, ulong row_start, Window window,
                             constant RowJob& job) {
  Statistic whole = {merge_team<Op>(team, own), frame, float(job.columns),
                     0.0f};
  if constexpr (Op::has_frames) {
    int round = 0;
    NOT_UNROLLED while (round++ < max_reframings &&
                        holds_for_team(Op::reframe(whole, job.eps))) {
      whole.sums = merge_team<Op>(
          team, sums_again(buffers, row_start, window, whole.frame));
    }
  }
  return whole;
}
#endif

#if STAGE_WHOLE || STAGE_APPLY
// A lane's way down its team's rows, which are `band` apart. It loads ROWS
// rows ahead of the one that it works on.
struct Descent {
  Buffers buffers;
  Window window;
  ulong columns;
  ulong first_row;
  uint band;
  uint row_count;
  Tile tiles[ROWS];
  long labels[ROWS];
#if WRITES_ELEMENTS
  ColumnSums sums;
#endif
};

inline void load_row(thread Descent& way, uint slot, uint step) {
  const ulong row = way.first_row + ulong(step) * way.band;
  load_tile(way.tiles[slot], way.buffers, row * way.columns, way.window);
  way.labels[slot] = load_label(way.buffers, row);
}

// A large team waits long for its last load, and loads nothing meanwhile. So
// each of its groups asks for a share of a row that will be wanted soon.
inline void prefetch_beyond(ulong row, Buffers buffers, thread const Team& team,
                            constant RowJob& job) {
#if PREFETCHES
  row += job.prefetch_distance;
  if (team.lane % GROUP_SIZE == 0 && row < job.rows) {
    const uint count = uint(job.columns) / (CLUSTER_SIZE * PACK) * PACK;
    const ulong first =
        pack_start(row * job.columns + team.lane / GROUP_SIZE * count);
    __msl_cluster_prefetch(buffers.x + first, count * sizeof(ELEMENT));
    if (HAS_GRADIENT) {
      __msl_cluster_prefetch(buffers.gradient + first, count * sizeof(ELEMENT));
    }
  }
#endif
}

// Works on the row in each slot from `slot` on. `done` rows came before slot 0.
template <uint slot>
inline void process_slots(thread Descent& way, thread Team& team, uint done,
                          constant RowJob& job) {
  const ulong row = way.first_row + ulong(done + slot) * way.band;
  Tile tile = way.tiles[slot];
  const long label = way.labels[slot];
  if (DESCENDS && done + slot + ROWS < way.row_count) {
    load_row(way, slot, done + slot + ROWS);
    prefetch_beyond(row, way.buffers, team, job);
  }
#if STAGE_WHOLE
  const Frame frame = {Op::is_centred && LANES == 1 ? tile.x[0].get(0) : 0.0f,
                       1.0f};
  const float4 own = sums_of(tile, way.buffers, way.window, frame, job.zero);
  if (!DESCENDS && slot == 0) {
    gather_team();
  }
  const Statistic whole = measure_row(own, frame, team, way.buffers,
                                      row * way.columns, way.window, job);
#else
  const Statistic whole = way.buffers.measured[row];
#endif
#if WRITES_ELEMENTS
  Op::Factors factors =
      Op::finish(whole, inputs_of(row, label, way.buffers, job));
#if STAGE_WHOLE && KEEPS_WORDS
  disguise(tile, job.zero);
#elif STAGE_WHOLE && LANES > 1
  factors = Op::for_lane(factors, own);
#endif
  apply_to_tile(factors, tile, way.buffers, row * way.columns, way.window,
                label, way.sums);
#else
  if (team.lane == 0) {
    store_result(whole.sums, row, label, way.buffers, job);
  }
#endif
  if constexpr (slot + 1 < ROWS) {
    if (done + slot + 1 < way.row_count) {
      process_slots<slot + 1>(way, team, done, job);
    }
  }
}

// The teams of a band start on neighbouring rows.
ROW_KERNEL(process_tiles) {
  DECLARE_BUFFERS;
  DECLARE_TEAM(team);
  const ulong index = team.index;
  const ulong team_count = STAGE_WHOLE ? job.teams : job.teams * job.parts;
#if GROUP_SIZE != LANES
  // No cluster is surplus, but the branch keeps its opening ahead of the loads.
  if (index >= team_count) {
    return;
  }
#endif
  // A second pass goes backwards: what was measured last is still in the cache.
  const Place place =
      STAGE_WHOLE ? Place{index, 0} : place_of(team_count - 1 - index, job);
  const ulong columns =
      IS_FULL && STAGE_WHOLE ? PACKS * pack_step : job.columns;
  const ulong most_rows = DESCENDS ? job.rows_per_team : ROWS;
  const uint band = DESCENDS ? job.band : BAND;
  const ulong first_row =
      place.team / band * (band * most_rows) + place.team % band;
  Descent way = {
      buffers,
      window_of(first_row, columns, place.part, team.lane),
      columns,
      first_row,
      band,
      uint(min((job.rows - first_row + (band - 1)) / band, most_rows))};
  UNROLLED for (uint slot = 0; slot < ROWS; ++slot) {
    if (slot == 0 || slot < way.row_count) {
      load_row(way, slot, slot);
    }
  }
  if (!DESCENDS) {
    prefetch_beyond(first_row, buffers, team, job);
  }
#if STAGES_WEIGHTS
  if (HAS_WEIGHT) {
    stage_weights(buffers.weight, way.window, buffers.staged);
  }
  if (HAS_BIAS) {
    stage_weights(buffers.bias, way.window,
                  buffers.staged + (HAS_WEIGHT ? PACKS * GROUP_SIZE : 0));
  }
#endif
#if DESCENDS
  gather_team();
  for (uint done = 0; done < way.row_count; done += ROWS) {
    process_slots<0>(way, team, done, job);
  }
#else
  process_slots<0>(way, team, 0, job);
#endif
#if SUMS_WEIGHT
  const ulong start = place.team * columns;
  store_column_sums(weight_sums + start, way.window, way.sums.weight);
  if (SUMS_BIAS) {
    store_column_sums(buffers.bias_sums + start, way.window, way.sums.bias);
  }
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
      sums = Op::merge(sums, sums_of(tile, buffers, window, part.frame, 0));
      window.column += PACKS * pack_step;
      window.has_edge = false;
      reach -= PACKS * LANES;
    }
    while (reach > 0);
    part.sums = merge_team<Op>(team, sums);
  } while (round++ < max_reframings &&
           holds_for_team(Op::reframe(part, job.eps)));
  return part;
}
#endif

#if STAGE_MEASURE
// A team takes one part of one row.
ROW_KERNEL(measure_parts) {
  DECLARE_BUFFERS;
  DECLARE_TEAM(team);
  if (team.index >= job.teams * job.parts) {
    return;
  }
  const Place place = place_of(team.index, job);
  const Statistic part = measure_part(place, team, buffers, job);
  if (team.lane == 0) {
    store_part(part, place, buffers, job);
  }
}
#endif

#if STAGE_STREAM
// A team reads its row, then goes back over it while it is still in the cache.
ROW_KERNEL(stream_rows) {
  DECLARE_BUFFERS;
  DECLARE_TEAM(team);
  const ulong row = team.index;
#if GROUP_SIZE > LANES
  if (row >= job.rows) {
    return;
  }
#endif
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
  DECLARE_BUFFERS;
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
    store_part(part, place, buffers, job);
  }
}
#endif
