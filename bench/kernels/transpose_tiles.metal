#include <metal_stdlib>
using namespace metal;

// A group of 32 x 8 threads turns one 32 x 32 tile.
kernel void transpose_tiles(device float* out [[buffer(0)]],
                            device const float* in [[buffer(1)]],
                            constant uint& rows [[buffer(2)]],
                            constant uint& columns [[buffer(3)]],
                            uint2 group [[threadgroup_position_in_grid]],
                            uint2 local [[thread_position_in_threadgroup]]) {
  threadgroup float tile[32][33];
  const uint2 corner = group * 32;
  for (uint j = 0; j < 32; j += 8) {
    tile[local.y + j][local.x] =
        in[(corner.y + local.y + j) * columns + corner.x + local.x];
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (uint j = 0; j < 32; j += 8) {
    out[(corner.x + local.y + j) * rows + corner.y + local.x] =
        tile[local.x][local.y + j];
  }
}
