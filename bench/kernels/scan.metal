#include <metal_stdlib>
using namespace metal;

// A group of 256 threads makes the running sum of one row, 1,024 elements at a
// time. `width` counts vectors, and is a multiple of 256.
kernel void scan(device uint4* out [[buffer(0)]],
                 device const uint4* in [[buffer(1)]],
                 constant uint& width [[buffer(2)]],
                 uint row [[threadgroup_position_in_grid]],
                 uint local [[thread_position_in_threadgroup]],
                 uint lane [[thread_index_in_simdgroup]],
                 uint simd [[simdgroup_index_in_threadgroup]]) {
  threadgroup uint totals[8];
  uint carry = 0;
  for (uint start = 0; start < width; start += 256) {
    const uint i = row * width + start + local;
    uint4 v = in[i];
    v.y += v.x;
    v.z += v.y;
    v.w += v.z;
    const uint running = simd_prefix_inclusive_sum(v.w);
    if (lane == 31) {
      totals[simd] = running;
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    uint before = carry + running - v.w;
    for (uint s = 0; s < 8; ++s) {
      before += s < simd ? totals[s] : 0;
      carry += totals[s];
    }
    out[i] = v + before;
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
}
