#include <metal_stdlib>
using namespace metal;

kernel void exponential(device float* out [[buffer(0)]],
                        device const float* in [[buffer(1)]],
                        constant uint& count [[buffer(2)]],
                        uint i [[thread_position_in_grid]]) {
  if (i >= count) {
    return;
  }
  out[i] = exp(in[i]);
}
