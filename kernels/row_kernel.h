// What all kernels along rows share: their parameters, labels and results.
#pragma once

#include "exponentials.h"
#include "norms.h"
#include "reductions.h"

using Op = OPERATION;

// src/ops/rows/rows.cpp has the same layout.
struct RowJob {
  ulong rows;
  ulong columns;
  // The grid is `teams` teams for each of a row's `parts`.
  ulong teams;
  ulong parts;
  ulong measured_parts;
  long ignored_label;
  uint has_ignored_label;
  uint rows_per_team;
  uint tiles_per_part;
  // Whether neighbouring teams share columns, and so weights, not a row.
  uint shares_columns;
  float eps;
  uint unused;
};

struct Buffers {
  device const ELEMENT* x;
  device const ELEMENT* gradient;
  device const WEIGHT* weight;
  device const WEIGHT* bias;
  device const LABEL* labels;
  device ELEMENT* out;
  device atomic_uint* has_bad_label;
};

// Room for more threads than a group has limits the registers that each takes,
// so that several groups share a core.
#if COLUMN_SUMS > 0 && GROUP_SIZE <= 512
#define THREAD_ROOM 512
#else
#define THREAD_ROOM 1024
#endif

#define ROW_KERNEL(name)                                               \
  [[max_total_threads_per_threadgroup(THREAD_ROOM)]] kernel void name( \
      device const ELEMENT* x, device const ELEMENT* gradient,         \
      device const WEIGHT* weight, device const WEIGHT* bias,          \
      device const LABEL* labels, device const Statistic* measured,    \
      device ELEMENT* out, device Statistic* parts,                    \
      device COLUMN_SUM* weight_sums, device COLUMN_SUM* bias_sums,    \
      device atomic_uint* has_bad_label, constant RowJob& job,         \
      ulong position [[thread_position_in_grid]],                      \
      ulong group [[threadgroup_position_in_grid]])

// From the group's position, a compiler can tell that its lanes stay together.
#if LANES > 32 && LANES == GROUP_SIZE
#define TEAM_INDEX group
#else
#define TEAM_INDEX (position / LANES)
#endif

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
