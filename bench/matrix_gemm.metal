#include <metal_stdlib>
using namespace metal;

// c = a b in half precision with float sums, for square matrices whose side is
// a multiple of 128. A group of 128 threads makes a 128 x 128 tile, and each of
// its SIMD groups 64 x 64 of that. It is plain MSL, which assumes nothing of
// how a matrix is spread over lanes.
[[max_total_threads_per_threadgroup(128)]]
kernel void gemm(device half* c, device const uint4* a, device const uint4* b,
                 constant uint& n, uint2 group [[threadgroup_position_in_grid]],
                 uint local [[thread_index_in_threadgroup]],
                 uint simd [[simdgroup_index_in_threadgroup]]) {
  // 32 terms at a time, in units of 8 halves. The last of each row is padding.
  threadgroup uint4 a_tile[128][5];
  threadgroup uint4 b_tile[32][17];
  const uint pitch = n / 8;
  const uint row = simd / 2 * 64;
  const uint column = simd % 2 * 64;
  a += (group.y * 128 + local / 4) * pitch + local % 4;
  b += local / 16 * pitch + group.x * 16 + local % 16;

  simdgroup_float8x8 sums[8][8];
#pragma unroll
  for (int i = 0; i < 64; ++i) {
    sums[i / 8][i % 8] = make_filled_simdgroup_matrix<float, 8, 8>(0);
  }
  for (uint step = 0; step < n; step += 32) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      a_tile[local / 4 + 32 * i][local % 4] = a[32 * i * pitch];
      b_tile[local / 16 + 8 * i][local % 16] = b[8 * i * pitch];
    }
    a += 4;
    b += 32 * pitch;
    threadgroup_barrier(mem_flags::mem_threadgroup);
#pragma unroll
    for (int k = 0; k < 32; k += 8) {
      simdgroup_half8x8 right[8];
#pragma unroll
      for (int j = 0; j < 8; ++j) {
        simdgroup_load(right[j], (threadgroup half*)b_tile, 136,
                       ulong2(column + 8 * j, k));
      }
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        simdgroup_half8x8 left;
        simdgroup_load(left, (threadgroup half*)a_tile, 40,
                       ulong2(k, row + 8 * i));
#pragma unroll
        for (int j = 0; j < 8; ++j) {
          simdgroup_multiply_accumulate(sums[i][j], left, right[j], sums[i][j]);
        }
      }
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }

  c += (group.y * 128 + row) * n + group.x * 128 + column;
#pragma unroll
  for (int i = 0; i < 64; ++i) {
    simdgroup_half8x8 rounded;
    rounded.thread_elements()[0] =
        half(sums[i / 8][i % 8].thread_elements()[0]);
    rounded.thread_elements()[1] =
        half(sums[i / 8][i % 8].thread_elements()[1]);
    simdgroup_store(rounded, c, n, ulong2(i % 8 * 8, i / 8 * 8));
  }
}
