// One level of a reduction over the middle axis of (slabs, length, inner).
//
// A slab is read as steps of `width` elements, a whole number of its rows. A
// team of threads, along y, reduces one pack of columns over one band
// of steps, which they take in turn. The bands' partial results are the next
// level's rows.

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
  NOT_UNROLLED for (; count >= STEPS_AT_ONCE; count -= STEPS_AT_ONCE) {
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

/// Leaves the team's sums with its first thread. `held` is that thread's place,
/// and the others' are `teams` apart.
inline void merge_team(thread float4* sums, threadgroup float2* held,
                       uint teams, uint sharers, uint sharer) {
  UNROLLED for (int i = 0; i < PACK; ++i) {
    held[sharer * teams] = sums[i].xy;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (sharer == 0) {
      for (uint other = 1; other < sharers; ++other) {
        sums[i] = Op::merge(sums[i], float4(held[other * teams], 0.0f, 0.0f));
      }
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
}

[[max_total_threads_per_threadgroup(1024)]] kernel void reduce_columns(
    device const Input* x, device float* partials, device RESULT* out,
    constant ColumnJob& job, ulong2 place [[thread_position_in_grid]],
    uint2 local [[thread_position_in_threadgroup]],
    uint2 group_size [[threads_per_threadgroup]]) {
  const ulong position = place.x;
#if IS_SHARED
  const uint sharer = local.y;
  const uint sharers = group_size.y;
#else
  constexpr uint sharer = 0;
  constexpr uint sharers = 1;
#endif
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
  add_steps(sums, from + sharer * job.step_stride, sharers * job.step_stride,
            (count + sharers - 1 - sharer) / sharers);
  if (band == job.bands - 1 && sharer == 0) {
    UNROLLED for (int i = 0; i < PACK; ++i) {
      if (column + i < job.tail) {
        sums[i] =
            Op::merge(sums[i], sums_in(from[count * job.step_stride + i]));
      }
    }
  }

#if IS_SHARED
  threadgroup float2 held[1024];
  merge_team(sums, held + local.x, group_size.x, sharers, sharer);
  if (sharer != 0) {
    return;
  }
#endif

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
