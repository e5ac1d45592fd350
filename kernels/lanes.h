// Merging an operation's sums among the lanes of one SIMD group.
#pragma once

#include "operation.h"

// The least power of two that is no less than the count.
constexpr uint power_from(uint count) {
  return count <= 1 ? 1 : 2 * power_from((count + 1) / 2);
}

template <typename Op>
inline float4 sums_across(float4 sums, ushort step) {
  if constexpr (Op::sum_count == 1) {
    return float4(simd_shuffle_xor(sums.x, step), 0.0f, 0.0f, 0.0f);
  } else if constexpr (Op::sum_count == 2) {
    return float4(simd_shuffle_xor(sums.xy, step), 0.0f, 0.0f);
  } else {
    return simd_shuffle_xor(sums, step);
  }
}

// Among the lanes that are `step` apart in each block of `width`. It is
// recursive, where a loop would have to track which lanes are still in it.
template <typename Op, uint width, uint step = 1>
inline float4 merge_lanes(float4 sums) {
  if constexpr (width > step) {
    sums = merge_lanes<Op, width / 2, step>(sums);
    sums = Op::merge(sums, sums_across<Op>(sums, width / 2));
  }
  return sums;
}
