#include <metal_stdlib>
using namespace metal;

// A SIMD group holds one row of 512 elements in registers.
kernel void softmax(device float4* out [[buffer(0)]],
                    device const float4* in [[buffer(1)]],
                    uint id [[thread_position_in_grid]],
                    uint lane [[thread_index_in_simdgroup]]) {
  const uint start = id / 32 * 128 + lane;
  in += start;
  out += start;

  float4 x[4];
  float largest = -INFINITY;
  for (int j = 0; j < 4; ++j) {
    x[j] = in[j * 32];
    largest = max(largest, max(max(x[j].x, x[j].y), max(x[j].z, x[j].w)));
  }
  largest = simd_max(largest);

  float sum = 0;
  for (int j = 0; j < 4; ++j) {
    x[j] = fast::exp(x[j] - largest);
    sum += (x[j].x + x[j].y) + (x[j].z + x[j].w);
  }
  const float scale = 1 / simd_sum(sum);
  for (int j = 0; j < 4; ++j) {
    out[j * 32] = x[j] * scale;
  }
}
