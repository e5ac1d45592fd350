// Kernels whose neighbouring groups read the same memory.
#include <metal_stdlib>
using namespace metal;

struct Halves {
  half values[8];
};

// c = a bᵀ, 16 x 16 to a group of 32 threads. Rows of c from `rows` on are
// left. With IS_CAUSAL, a's first tile stands for all, and a row sums the terms
// before the end of its group's rows.
template <bool IS_CAUSAL, bool TURNS_B>
kernel void product(device float* c, device const half* a, device const half* b,
                    constant int& depth, constant int& rows,
                    constant int& columns,
                    uint2 group [[threadgroup_position_in_grid]],
                    uint lane [[thread_index_in_simdgroup]]) {
  if (int(group.y) * 16 >= rows) {
    return;
  }
  threadgroup half a_tile[16][24];
  threadgroup half b_tile[16][32];
  a += (group.y * 16 + lane / 2) * depth + lane % 2 * 8;
  b += (group.x * 16 + lane / 2) * depth + lane % 2 * 8;
  simdgroup_float8x8 sums[4] = {};
  if (IS_CAUSAL) {
    *(threadgroup Halves*)&a_tile[lane / 2][lane % 2 * 8] =
        *(device const Halves*)a;
  }
  const int end = IS_CAUSAL ? min(depth, 16 * int(group.y) + 16) : depth;
  for (int k = 0; k < end; k += 16, a += 16, b += 16) {
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (!IS_CAUSAL) {
      *(threadgroup Halves*)&a_tile[lane / 2][lane % 2 * 8] =
          *(device const Halves*)a;
    }
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      const int row = lane / 2, term = lane % 2 * 8 + j;
      (TURNS_B ? b_tile[term][row] : b_tile[row][term]) = b[j];
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      simdgroup_half8x8 left, right;
      const int term = i / 4 * 8, row = i / 2 % 2 * 8, column = i % 2 * 8;
      simdgroup_load(left, &a_tile[row][term], 24);
      simdgroup_load(right,
                     TURNS_B ? &b_tile[term][column] : &b_tile[column][term],
                     32, 0, !TURNS_B);
      simdgroup_multiply_accumulate(sums[i % 4], left, right, sums[i % 4]);
    }
  }
  c += group.y * 16 * columns + group.x * 16;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    simdgroup_store(sums[i], c + i / 2 * 8 * columns + i % 2 * 8, columns);
  }
}

using Product = decltype(product<false, false>);
template [[host_name("plain")]] kernel Product product<false, false>;
template [[host_name("turned")]] kernel Product product<false, true>;
template [[host_name("causal")]] kernel Product product<true, false>;

// Each group sums one row of x, which `share` groups have in common, in a way
// of its own.
kernel void shared_rows(device float* y, device const float* x,
                        constant int& depth, constant int& share,
                        uint group [[threadgroup_position_in_grid]],
                        uint lane [[thread_index_in_simdgroup]]) {
  x += int(group) / share * depth;
  float sum = 0;
  for (int k = lane; k < depth; k += 32) {
    sum += max(x[k], float(group % 7));
  }
  sum = simd_sum(sum);
  if (lane == group % 32) {
    y[group] = sum;
  }
}
