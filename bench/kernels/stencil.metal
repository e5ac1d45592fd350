#include <metal_stdlib>
using namespace metal;

// One step of diffusion on a 7-point stencil. Cells on the faces are copied.
kernel void stencil(device float* out [[buffer(0)]],
                    device const float* in [[buffer(1)]],
                    constant uint& nx [[buffer(2)]],
                    constant uint& ny [[buffer(3)]],
                    constant uint& nz [[buffer(4)]],
                    uint3 p [[thread_position_in_grid]]) {
  const uint plane = nx * ny;
  const uint i = p.x + p.y * nx + p.z * plane;
  float value = in[i];
  if (p.x > 0 && p.x < nx - 1 && p.y > 0 && p.y < ny - 1 && p.z > 0 &&
      p.z < nz - 1) {
    value = 0.4f * value + 0.1f * (in[i - 1] + in[i + 1] + in[i - nx] +
                                   in[i + nx] + in[i - plane] + in[i + plane]);
  }
  out[i] = value;
}
