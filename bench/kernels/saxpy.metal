#include <metal_stdlib>
using namespace metal;

// y = a * x + y, four elements a thread.
kernel void saxpy(device float4* y [[buffer(0)]],
                  device const float4* x [[buffer(1)]],
                  constant float& a [[buffer(2)]],
                  uint i [[thread_position_in_grid]]) {
  y[i] = a * x[i] + y[i];
}
