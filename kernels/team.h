// The LANES threads that share a row: one thread, part of a SIMD group, or a
// whole group. All of them must call together.
#pragma once

#include "operation.h"

#if LANES > 32
#define DECLARE_TEAM(name, position)               \
  threadgroup float4 team_slots[2 * (LANES / 32)]; \
  Team name = {uint(position % LANES), 0, team_slots}
#else
#define DECLARE_TEAM(name, position) Team name = {uint(position % LANES)}
#endif

#if LANES > 1
template <typename Op>
inline float4 exchanged(float4 sums, ushort step) {
  if constexpr (Op::sum_count == 1) {
    return float4(simd_shuffle_xor(sums.x, step), 0.0f, 0.0f, 0.0f);
  } else if constexpr (Op::sum_count == 2) {
    return float4(simd_shuffle_xor(sums.xy, step), 0.0f, 0.0f);
  } else {
    return simd_shuffle_xor(sums, step);
  }
}

// Recursion, where a loop would have to track which lanes are still in it.
template <typename Op, int width>
inline float4 merge_lanes(float4 sums) {
  if constexpr (width > 1) {
    sums = merge_lanes<Op, width / 2>(sums);
    sums = Op::merge(sums, exchanged<Op>(sums, width / 2));
  }
  return sums;
}
#endif

struct Team {
  uint lane;
#if LANES > 32
  // Two sets of slots take turns, so one barrier a merge is enough.
  uint first_slot;
  threadgroup float4* slots;
#endif
};

// For what holds in all of a team's lanes or in none. A vote shows that to the
// compiler, which then need not track the lanes across the team's barriers.
inline bool holds_for_team(bool holds) {
#if LANES > 32
  return simd_any(holds);
#else
  return holds;
#endif
}

// Gives every lane the merge of all lanes' sums.
template <typename Op>
inline float4 merge_team(thread Team& team, float4 sums) {
#if LANES > 32
  sums = merge_lanes<Op, 32>(sums);
  threadgroup float4* slots = team.slots + team.first_slot;
  team.first_slot ^= LANES / 32;
  if (team.lane % 32 == 0) {
    slots[team.lane / 32] = sums;
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  return merge_lanes<Op, LANES / 32>(slots[team.lane % (LANES / 32)]);
#elif LANES > 1
  return merge_lanes<Op, LANES>(sums);
#else
  return sums;
#endif
}
