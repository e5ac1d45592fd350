// The LANES threads that share a row: one thread, part of a SIMD group, a whole
// group, or a cluster of groups. All of them must call together.
#pragma once

#include "operation.h"

#if LANES > GROUP_SIZE || PREFETCHES
#include <metalloid_clusters.h>
#endif

#if LANES > GROUP_SIZE
#define CLUSTER_SIZE (LANES / GROUP_SIZE)
#else
#define CLUSTER_SIZE 1
#endif

#define SIMD_GROUPS (LANES / 32)

struct Team {
  ulong index;
  uint lane;
#if LANES > 32
  // Two sets of slots take turns, so one wait a merge is enough.
  uint merges;
  threadgroup float4* slots;
#endif
#if CLUSTER_SIZE > 1
  threadgroup ulong* counters;
#endif
};

// From the group's position, a compiler can tell that its lanes stay together.
#if CLUSTER_SIZE > 1
#define DECLARE_TEAM(name)                                                     \
  threadgroup float4 team_slots[2 * SIMD_GROUPS];                              \
  threadgroup ulong team_counters[2];                                          \
  __msl_cluster_open(CLUSTER_SIZE, team_counters);                             \
  Team name = {uint(group) / CLUSTER_SIZE,                                     \
               uint(group) % CLUSTER_SIZE * GROUP_SIZE + local, 0, team_slots, \
               team_counters}
#elif LANES > 32
#define DECLARE_TEAM(name)                        \
  threadgroup float4 team_slots[2 * SIMD_GROUPS]; \
  Team name = {group, local, 0, team_slots}
#else
#define DECLARE_TEAM(name) \
  Team name = {position / LANES, uint(position % LANES)}
#endif

// Comes before the first merge, and best after the first loads.
inline void gather_team() {
#if CLUSTER_SIZE > 1
  __msl_cluster_join();
#endif
}

#if LANES > 1
#include "lanes.h"
#endif

// For what holds in all of a team's lanes or in none. A vote shows that to the
// compiler, which then need not track the lanes across the team's barriers.
inline bool holds_for_team(bool holds) {
#if LANES > 32
  return simd_any(holds);
#else
  return holds;
#endif
}

#if LANES > 32
// Gives the slots, once each holds the sums of one of the team's SIMD groups.
inline threadgroup float4* share_sums(thread Team& team, float4 sums) {
  const uint turn = team.merges % 2;
  threadgroup float4* slots = team.slots + turn * SIMD_GROUPS;
#if CLUSTER_SIZE > 1
  threadgroup ulong* counter = team.counters + turn;
  if (team.lane % GROUP_SIZE == 0) {
    __msl_cluster_expect(counter, SIMD_GROUPS * sizeof(float4));
  }
  if (team.lane % 32 < CLUSTER_SIZE) {
    __msl_cluster_send(slots + team.lane / 32, counter, team.lane % 32, sums.x,
                       sums.y, sums.z, sums.w);
  }
  __msl_cluster_wait(counter, team.merges / 2 % 2);
#else
  if (team.lane % 32 == 0) {
    slots[team.lane / 32] = sums;
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
#endif
  ++team.merges;
  return slots;
}
#endif

// Gives every lane the merge of all lanes' sums, with the same bits.
template <typename Op>
inline float4 merge_team(thread Team& team, float4 sums) {
#if LANES > 32
  threadgroup float4* slots = share_sums(team, merge_lanes<Op, 32>(sums));
  constexpr uint width = SIMD_GROUPS > 16 ? 32 : power_from(SIMD_GROUPS);
  const uint first = team.lane % width;
  UNROLLED for (uint done = 0; done < SIMD_GROUPS; done += width) {
    const float4 more =
        done + width <= SIMD_GROUPS || done + first < SIMD_GROUPS
            ? slots[done + first]
            : Op::identity();
    sums = done == 0 ? more : Op::merge(sums, more);
  }
  return merge_lanes<Op, width>(sums);
#elif LANES > 1
  return merge_lanes<Op, LANES>(sums);
#else
  return sums;
#endif
}
