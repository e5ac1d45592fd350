#include <metal_stdlib>
using namespace metal;

// Keeps integers and floats alive across barriers, and across SIMD operations
// in divergent code, with some lanes ending early.
kernel void run(device uint* out, uint id [[thread_position_in_grid]],
                uint local [[thread_index_in_threadgroup]],
                uint size [[threads_per_threadgroup]]) {
  threadgroup uint tile[1024];
  uint value = id;
  float kept = float(id);
  for (uint round = 0; round < 3; ++round) {
    tile[local] = value;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    value = value * 3 + tile[size - 1 - local];
    kept = kept * 2 + 1;
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
  out[id] = value + uint(kept);
  if (local % 3 == 0) {
    return;
  }
  if (local % 3 == 1) {
    out[id] += simd_sum(value) + uint(kept);
  } else {
    out[id] += simd_max(value) + id;
  }
}
