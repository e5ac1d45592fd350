#include <metal_stdlib>
using namespace metal;

// A group of 256 threads sums 4,096 elements, by a tree in threadgroup memory.
kernel void tree_sum(device float* sums [[buffer(0)]],
                     device const float4* in [[buffer(1)]],
                     uint group [[threadgroup_position_in_grid]],
                     uint local [[thread_position_in_threadgroup]]) {
  threadgroup float partial[256];
  in += group * 1024 + local;
  float4 sum = 0;
  for (uint j = 0; j < 4; ++j) {
    sum += in[j * 256];
  }
  partial[local] = (sum.x + sum.y) + (sum.z + sum.w);
  for (uint step = 128; step > 0; step >>= 1) {
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (local < step) {
      partial[local] += partial[local + step];
    }
  }
  if (local == 0) {
    sums[group] = partial[0];
  }
}
