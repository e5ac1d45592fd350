// One level of a reduction over the middle axis of (slabs, length, inner).
//
// A slab is read as steps of `width` elements, a whole number of its rows. A
// thread reduces one pack of columns over one band of steps, so it needs no
// other thread. The bands' partial results are the next level's rows.

#include "column_job.h"

#if IS_FIRST_LEVEL
using Input = ELEMENT;
using Inputs = Pack<ELEMENT, PACK>;

inline float4 sums_in(Input x) { return Op::of_one(float(x)); }
inline float4 sums_in(Inputs pack, int i) { return Op::of_one(pack.get(i)); }
#else
using Input = float2;
using Inputs = float2;

inline float4 sums_in(float2 x, int = 0) { return float4(x, 0.0f, 0.0f); }
#endif

inline void add_steps(thread float4* sums, device const Input* from,
                      long stride, uint count) {
  for (; count >= STEPS_AT_ONCE; count -= STEPS_AT_ONCE) {
    Inputs loaded[STEPS_AT_ONCE];
    UNROLLED for (int step = 0; step < STEPS_AT_ONCE; ++step) {
      loaded[step] = *reinterpret_cast<device const Inputs*>(from);
      from += stride;
    }
    UNROLLED for (int i = 0; i < PACK; ++i) {
      float4 few = sums_in(loaded[0], i);
      UNROLLED for (int step = 1; step < STEPS_AT_ONCE; ++step) {
        few = Op::merge(few, sums_in(loaded[step], i));
      }
      sums[i] = Op::merge(sums[i], few);
    }
  }
  for (; count > 0; --count, from += stride) {
    const Inputs loaded = *reinterpret_cast<device const Inputs*>(from);
    UNROLLED for (int i = 0; i < PACK; ++i) {
      sums[i] = Op::merge(sums[i], sums_in(loaded, i));
    }
  }
}

[[max_total_threads_per_threadgroup(1024)]] kernel void reduce_columns(
    device const Input* x, device float* partials, device RESULT* out,
    constant ColumnJob& job, ulong position [[thread_position_in_grid]]) {
  const ulong packs = job.width / PACK;
  const ulong column = position % packs * PACK;
  const ulong band = position / packs % job.bands;
  const ulong slab = position / packs / job.bands;
  const ulong first = band * job.steps_per_band;
  const uint count = uint(min(job.whole_steps - first, job.steps_per_band));
  device const Input* from =
      x + (job.origin + long(slab) * job.slab_stride +
           long(first) * job.step_stride + long(column) * job.column_stride);

  float4 sums[PACK];
  UNROLLED for (int i = 0; i < PACK; ++i) { sums[i] = Op::identity(); }
  add_steps(sums, from, job.step_stride, count);
  if (band == job.bands - 1) {
    UNROLLED for (int i = 0; i < PACK; ++i) {
      if (column + i < job.tail) {
        sums[i] =
            Op::merge(sums[i], sums_in(from[count * job.step_stride + i]));
      }
    }
  }

  float values[2 * PACK];
  if (job.is_last_level != 0) {
    UNROLLED for (int i = 0; i < PACK; ++i) { values[i] = Op::result(sums[i]); }
    store_floats<PACK, true>(out + position * PACK, values);
  } else {
    UNROLLED for (int i = 0; i < PACK; ++i) {
      values[2 * i] = sums[i].x;
      values[2 * i + 1] = sums[i].y;
    }
    store_floats<2 * PACK, true>(partials + position * (2 * PACK), values);
  }
}
