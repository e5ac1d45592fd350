// One level of a reduction over the middle axis of (slabs, length, inner).
//
// A slab is read as steps of `width` elements, a whole number of its rows. A
// team of SHARERS threads reduces one pack of columns over one band of steps,
// which they take in turn. A group has TEAMS teams, of neighbouring packs, and
// SHARERS is 1 or at least PACK. The bands' partial results are the next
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

inline void add_band(thread float4* sums, device const Input* x, ulong position,
                     uint sharer, constant ColumnJob& job) {
  const ulong packs = job.width / PACK;
  const ulong column = position % packs * PACK;
  const ulong band = position / packs % job.bands;
  const ulong slab = position / packs / job.bands;
  const ulong first = band * job.steps_per_band;
  const uint count = uint(min(job.whole_steps - first, job.steps_per_band));
  device const Input* from =
      x + (job.origin + long(slab) * job.slab_stride +
           long(first) * job.step_stride + long(column) * job.column_stride);
  add_steps(sums, from + sharer * job.step_stride, SHARERS * job.step_stride,
            (count + SHARERS - 1 - sharer) / SHARERS);
  if (band == job.bands - 1 && sharer == 0) {
    UNROLLED for (int i = 0; i < PACK; ++i) {
      if (column + i < job.tail) {
        sums[i] =
            Op::merge(sums[i], sums_in(from[count * job.step_stride + i]));
      }
    }
  }
}

struct Targets {
  device float* partials;
  device RESULT* out;
  device RESULT* second_out;
};

template <int N>
inline void store_sums(thread const float4* sums, ulong first, Targets targets,
                       constant ColumnJob& job) {
  float values[2 * N];
  if (job.is_last_level == 0) {
    UNROLLED for (int i = 0; i < N; ++i) {
      values[2 * i] = sums[i].x;
      values[2 * i + 1] = sums[i].y;
    }
    store_floats<2 * N, true>(targets.partials + 2 * first, values);
    return;
  }
  UNROLLED for (int i = 0; i < N; ++i) { values[i] = Op::result(sums[i]); }
  if (first < job.split) {
    store_floats<N, true>(targets.out + first, values);
  } else {
    store_floats<N, true>(targets.second_out + (first - job.split), values);
  }
}

#if SHARERS == 1
kernel void reduce_columns(device const Input* x, device float* partials,
                           device RESULT* out, device RESULT* second_out,
                           constant ColumnJob& job,
                           ulong position [[thread_position_in_grid]]) {
  float4 sums[PACK];
  UNROLLED for (int i = 0; i < PACK; ++i) { sums[i] = Op::identity(); }
  add_band(sums, x, position, 0, job);
  store_sums<PACK>(sums, position * PACK, {partials, out, second_out}, job);
}
#else
#include "lanes.h"

constant uint group_size = TEAMS * SHARERS;
constant uint group_results = TEAMS * PACK;

// Leaves the sums of each SIMD group in a row of `held`.
template <int i = 0>
inline void hold_sums(thread const float4* sums, threadgroup float2* held,
                      uint local) {
  if constexpr (i < PACK) {
    const float4 merged = merge_lanes<Op, 32, TEAMS>(sums[i]);
    if (local % 32 < TEAMS) {
      held[local / 32 * group_results + local % 32 * PACK + i] = merged.xy;
    }
    hold_sums<i + 1>(sums, held, local);
  }
}

[[max_total_threads_per_threadgroup(1024)]] kernel void reduce_columns(
    device const Input* x, device float* partials, device RESULT* out,
    device RESULT* second_out, constant ColumnJob& job,
    ulong group [[threadgroup_position_in_grid]],
    uint local [[thread_position_in_threadgroup]]) {
  float4 sums[PACK];
  UNROLLED for (int i = 0; i < PACK; ++i) { sums[i] = Op::identity(); }
  const ulong position = group * TEAMS + local % TEAMS;
  if (position * PACK < job.results) {
    add_band(sums, x, position, local / TEAMS, job);
  }
  threadgroup float2 held[group_size / 32 * group_results];
  hold_sums(sums, held, local);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  const ulong result = group * group_results + local;
  if (local < group_results && result < job.results) {
    float4 all = float4(held[local], 0.0f, 0.0f);
    UNROLLED for (uint row = 1; row < group_size / 32; ++row) {
      all =
          Op::merge(all, float4(held[row * group_results + local], 0.0f, 0.0f));
    }
    store_sums<1>(&all, result, {partials, out, second_out}, job);
  }
}
#endif
