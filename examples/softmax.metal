#include <metal_stdlib>
using namespace metal;

// One SIMD group of 32 threads takes each row.
kernel void softmax(device const float* x [[buffer(0)]],
                    device float* y [[buffer(1)]],
                    constant uint& columns [[buffer(2)]],
                    uint row [[threadgroup_position_in_grid]],
                    uint lane [[thread_index_in_simdgroup]]) {
  x += ulong(row) * columns;
  y += ulong(row) * columns;

  float largest = -INFINITY;
  for (uint i = lane; i < columns; i += 32) {
    largest = max(largest, x[i]);
  }
  largest = simd_max(largest);

  float total = 0;
  for (uint i = lane; i < columns; i += 32) {
    total += exp(x[i] - largest);
  }
  total = simd_sum(total);

  for (uint i = lane; i < columns; i += 32) {
    y[i] = exp(x[i] - largest) / total;
  }
}
