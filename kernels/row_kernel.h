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
  // The rows from one of a descending team's to its next.
  uint band;
  uint prefetch_distance;
  // Always 0, which no compiler knows.
  uint zero;
};

using Weights = Pack<WEIGHT, STAGES_WEIGHTS ? PACK : 1>;

struct Buffers {
  device const ELEMENT* x;
  device const ELEMENT* gradient;
  device const WEIGHT* weight;
  device const WEIGHT* bias;
  device const LABEL* labels;
  device const Statistic* measured;
  device ELEMENT* out;
  device Statistic* parts;
  device COLUMN_SUM* weight_sums;
  device COLUMN_SUM* bias_sums;
  device atomic_uint* has_bad_label;
  // This thread's packs of the weight and then the bias, GROUP_SIZE apart.
  threadgroup Weights* staged;
};

#define WHEN_0(...)
#define WHEN_1(...) __VA_ARGS__
#define WHEN_IS(flag, ...) WHEN_##flag(__VA_ARGS__)
#define WHEN(flag, ...) WHEN_IS(flag, __VA_ARGS__)

#if LEAVES_PARTS
#define HAS_OUT 0
#else
#define HAS_OUT 1
#endif

// Each parameter costs the host time, so a kernel has only those that it uses.
#define OPTIONAL_BUFFERS(X)                    \
  X(HAS_GRADIENT, const ELEMENT, gradient)     \
  X(HAS_ROW_GRADIENT, const ELEMENT, gradient) \
  X(HAS_WEIGHT, const WEIGHT, weight)          \
  X(HAS_BIAS, const WEIGHT, bias)              \
  X(HAS_LABELS, const LABEL, labels)           \
  X(HAS_MEASURED, const Statistic, measured)   \
  X(HAS_OUT, ELEMENT, out)                     \
  X(LEAVES_PARTS, Statistic, parts)            \
  X(SUMS_WEIGHT, COLUMN_SUM, weight_sums)      \
  X(SUMS_BIAS, COLUMN_SUM, bias_sums)          \
  X(REPORTS_LABELS, atomic_uint, has_bad_label)
#define AS_PARAMETER(flag, type, name) WHEN(flag, device type* name, )
#define AS_MEMBER(flag, type, name) WHEN(flag, buffers.name = name;)

// Room for more threads than a group has limits the registers that each takes,
// so that several groups share a core.
#define ROW_KERNEL(name)                                                     \
  [[max_total_threads_per_threadgroup(THREAD_ROOM)]] kernel void name(       \
      device const ELEMENT* x,                                               \
      OPTIONAL_BUFFERS(AS_PARAMETER) constant RowJob& job,                   \
      WHEN(STAGES_WEIGHTS, threadgroup Weights* staged [[threadgroup(0)]], ) \
          ulong position [[thread_position_in_grid]],                        \
      ulong group [[threadgroup_position_in_grid]],                          \
      uint local [[thread_position_in_threadgroup]])

#define DECLARE_BUFFERS       \
  Buffers buffers = {x};      \
  OPTIONAL_BUFFERS(AS_MEMBER) \
  WHEN(STAGES_WEIGHTS, buffers.staged = staged + local)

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
    if (REPORTS_LABELS) {
      atomic_store_explicit(buffers.has_bad_label, 1u, memory_order_relaxed);
    }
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

// A row's only part is its result, if that is one number.
inline void store_part(Statistic part, Place place, Buffers buffers,
                       constant RowJob& job) {
#if LEAVES_PARTS
  buffers.parts[place.team * job.parts + place.part] = part;
#elif !WRITES_ELEMENTS
  store_result(part.sums, place.team, load_label(buffers, place.team), buffers,
               job);
#endif
}
