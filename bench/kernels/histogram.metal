#include <metal_stdlib>
using namespace metal;

// Counts byte values. A group of 256 threads counts in threadgroup memory, then
// adds its bins to the result.
kernel void histogram(device atomic_uint* bins [[buffer(0)]],
                      device const uint4* in [[buffer(1)]],
                      constant uint& count [[buffer(2)]],
                      uint id [[thread_position_in_grid]],
                      uint threads [[threads_per_grid]],
                      uint local [[thread_position_in_threadgroup]]) {
  threadgroup atomic_uint counts[256];
  atomic_store_explicit(&counts[local], 0, memory_order_relaxed);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (uint i = id; i < count; i += threads) {
    const uint4 words = in[i];
    for (int j = 0; j < 4; ++j) {
      for (uint shift = 0; shift < 32; shift += 8) {
        atomic_fetch_add_explicit(&counts[(words[j] >> shift) & 255], 1,
                                  memory_order_relaxed);
      }
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  atomic_fetch_add_explicit(
      &bins[local], atomic_load_explicit(&counts[local], memory_order_relaxed),
      memory_order_relaxed);
}
