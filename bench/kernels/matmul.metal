#include <metal_stdlib>
using namespace metal;

// c = a b, for square matrices whose side is a multiple of 128. A group of 256
// threads makes a 128 x 128 tile; each thread makes four 4 x 4 blocks of it.
kernel void matmul(device float4* c [[buffer(0)]],
                   device const float4* a [[buffer(1)]],
                   device const float4* b [[buffer(2)]],
                   constant uint& n [[buffer(3)]],
                   uint2 group [[threadgroup_position_in_grid]],
                   uint local [[thread_index_in_threadgroup]]) {
  // The tile of a is stored transposed, so that both are read as vectors.
  threadgroup float4 a_tile[8][33];
  threadgroup float4 b_tile[8][32];
  const uint pitch = n / 4;
  const uint tx = local % 16;
  const uint ty = local / 16;
  a += (group.y * 128 + local / 2) * pitch + local % 2;
  b += local / 32 * pitch + group.x * 32 + local % 32;

  float4 sums[8][2] = {};
  for (uint step = 0; step < n; step += 8, a += 2, b += 8 * pitch) {
    const float4 a_part = *a;
    const float4 b_part = *b;
    for (int j = 0; j < 4; ++j) {
      ((threadgroup float*)a_tile[local % 2 * 4 + j])[local / 2] = a_part[j];
    }
    b_tile[local / 32][local % 32] = b_part;
    threadgroup_barrier(mem_flags::mem_threadgroup);
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      const float4 left[2] = {a_tile[k][ty], a_tile[k][ty + 16]};
      const float4 right[2] = {b_tile[k][tx], b_tile[k][tx + 16]};
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        sums[i][0] += left[i / 4][i % 4] * right[0];
        sums[i][1] += left[i / 4][i % 4] * right[1];
      }
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }

#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const uint row = group.y * 128 + i / 4 * 64 + ty * 4 + i % 4;
    c[row * pitch + group.x * 32 + tx] = sums[i][0];
    c[row * pitch + group.x * 32 + tx + 16] = sums[i][1];
  }
}
