// The kernels of kernels.cl, line for line.
#include <metal_stdlib>
using namespace metal;

kernel void saxpy(device const float* x, device float* y,
                  uint i [[thread_position_in_grid]]) {
  y[i] = 2 * x[i] + y[i];
}

kernel void tree_sum(device const float* x, device float* y,
                     uint i [[thread_position_in_grid]],
                     uint t [[thread_index_in_threadgroup]],
                     uint group [[threadgroup_position_in_grid]]) {
  threadgroup float s[256];
  s[t] = x[i];
  for (uint step = 128; step > 0; step /= 2) {
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (t < step) {
      s[t] += s[t + step];
    }
  }
  if (t == 0) {
    y[group] = s[0];
  }
}

kernel void square(device const float* x, device float* y,
                   uint2 at [[thread_position_in_grid]],
                   uint2 t [[thread_position_in_threadgroup]],
                   uint2 size [[threads_per_grid]]) {
  threadgroup float a[16][16], b[16][16];
  uint n = size.x;
  float sum = 0;
  for (uint k = 0; k < n; k += 16) {
    a[t.y][t.x] = x[at.y * n + k + t.x];
    b[t.y][t.x] = x[(k + t.y) * n + at.x];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint j = 0; j < 16; ++j) {
      sum += a[t.y][j] * b[j][t.x];
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
  y[at.y * n + at.x] = sum;
}
