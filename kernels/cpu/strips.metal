// One level of the reduction in columns.metal, for a CPU: a thread takes a
// strip of up to PACK neighbouring columns down one band, in vectorised loops.

#include "column_job.h"
#include "cpu/running_sums.h"

#if IS_FIRST_LEVEL
using Input = ELEMENT;

inline float4 sums_in(Input x) { return Op::of_one(float(x)); }
#else
using Input = float2;

inline float4 sums_in(float2 x) { return float4(x, 0.0f, 0.0f); }
#endif

using Sums = RunningSums<Op, PACK>;

// Recursion leaves the loop over columns with none inside it.
template <int steps>
inline float4 sums_down(device const Input* from, long stride) {
  if constexpr (steps == 1) {
    return sums_in(*from);
  } else {
    return Op::merge(sums_down<steps - 1>(from, stride),
                     sums_in(from[(steps - 1) * stride]));
  }
}

template <int steps>
inline void add_steps(thread Sums& sums, device const Input* from, long stride,
                      long count) {
  for (long i = 0; i < count; ++i) {
    sums.set(i, Op::merge(sums.get(i), sums_down<steps>(from + i, stride)));
  }
}

[[max_total_threads_per_threadgroup(1)]] kernel void reduce_strips(
    device const Input* x, device float* partials, device RESULT* out,
    device RESULT* second_out, constant ColumnJob& job,
    ulong position [[thread_position_in_grid]]) {
  const ulong strips = (job.width + (PACK - 1)) / PACK;
  const ulong column = position % strips * PACK;
  const ulong band = position / strips % job.bands;
  const ulong slab = position / strips / job.bands;
  const ulong first = band * job.steps_per_band;
  const long count = long(min(job.width - column, ulong(PACK)));
  device const Input* from = x + (job.origin + long(slab) * job.slab_stride +
                                  long(first) * job.step_stride + long(column));

  Sums sums;
  sums.fill(uint(count), Op::identity());
  ulong steps = min(job.whole_steps - first, job.steps_per_band);
  for (; steps >= STEPS_AT_ONCE; steps -= STEPS_AT_ONCE) {
    add_steps<STEPS_AT_ONCE>(sums, from, job.step_stride, count);
    from += STEPS_AT_ONCE * job.step_stride;
  }
  for (; steps > 0; --steps, from += job.step_stride) {
    add_steps<1>(sums, from, 0, count);
  }
  if (band == job.bands - 1) {
    add_steps<1>(sums, from, 0, min(long(job.tail - column), count));
  }

  const ulong start = position / strips * job.width + column;
  if (job.is_last_level != 0) {
    device RESULT* to =
        start < job.split ? out + start : second_out + (start - job.split);
    for (long i = 0; i < count; ++i) {
      to[i] = RESULT(Op::result(sums.get(i)));
    }
  } else {
    for (long i = 0; i < count; ++i) {
      partials[2 * (start + i)] = sums.get(i).x;
      partials[2 * (start + i) + 1] = sums.get(i).y;
    }
  }
}
