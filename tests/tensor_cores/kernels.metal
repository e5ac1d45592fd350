#include <metal_stdlib>
using namespace metal;

// Each SIMD group stores a b + c and a b^T, and then its lanes' own elements of
// the first.
template <typename A, typename B>
kernel void products(device const A* a, device const B* b,
                     device const float* c, device float* out,
                     uint simd [[simdgroup_index_in_threadgroup]],
                     uint lane [[thread_index_in_simdgroup]]) {
  simdgroup_matrix<A, 8, 8> left;
  simdgroup_matrix<B, 8, 8> right;
  simdgroup_float8x8 sums;
  simdgroup_load(left, a + simd * 64);
  simdgroup_load(sums, c + simd * 64);
  // An odd pitch and origin, so that no pair of elements is aligned for sure.
  simdgroup_load(right, b, 11, ulong2(1, simd));
  simdgroup_multiply_accumulate(sums, left, right, sums);
  out += simd * 192;
  simdgroup_store(sums, out);
  out[128 + 2 * lane] = sums.thread_elements()[0];
  out[129 + 2 * lane] = sums.thread_elements()[1];

  simdgroup_load(right, b, 11, ulong2(1, simd), true);
  simdgroup_multiply(sums, left, right);
  simdgroup_store(sums, out + 64, 8, ulong2(0), true);
}

#define PRODUCTS(A, B) \
  template             \
      [[host_name(#A "_" #B)]] kernel decltype(products<A, B>) products<A, B>;

PRODUCTS(half, half)
PRODUCTS(bfloat, bfloat)
PRODUCTS(float, float)
PRODUCTS(half, float)

// Whatever can tell one lane from another, in a kernel that has a matrix.
kernel void lanes(device const uint* in, device uint* out,
                  uint3 position [[thread_position_in_grid]],
                  uint index [[thread_index_in_threadgroup]],
                  uint lane [[thread_index_in_simdgroup]],
                  uint quad [[quadgroup_index_in_threadgroup]]) {
  const auto diagonal = simdgroup_half8x8(3) * simdgroup_half8x8(1);
  const uint x = in[index];
  out += index * 20;
  *out++ = position.x + 100 * position.y + 10000 * position.z;
  *out++ = lane + 100 * quad;
  *out++ = diagonal.thread_elements()[0] + 10 * diagonal.thread_elements()[1];
  *out++ = simd_shuffle(x, x % 32);
  *out++ = simd_shuffle_up(x, 3);
  *out++ = simd_shuffle_down(x, 5);
  *out++ = simd_shuffle_xor(x, 10);
  *out++ = simd_shuffle_rotate_up(x, 7);
  *out++ = simd_shuffle_and_fill_down(x, ~x, 3, 8);
  *out++ = quad_shuffle_up(x, 1) + 3 * quad_shuffle_down(x, 2);
  *out++ = quad_sum(x) + 3 * quad_shuffle_xor(x, 2);
  *out++ = simd_prefix_exclusive_sum(x);
  *out++ = simd_vote::vote_t(simd_ballot(x % 2 == 0));
  if (x % 3 != 0) {
    *out++ = simd_vote::vote_t(simd_active_threads_mask());
    *out++ = simd_sum(x);
    *out++ = simd_sum(float(x));
    *out++ = simd_prefix_inclusive_sum(x);
    *out++ = simd_broadcast_first(x);
    *out++ = simd_is_first() + 2 * quad_is_first();
    *out++ = quad_vote::vote_t(quad_ballot(x % 2 == 0));
  }
}

// Float matrices that lanes fill by hand with widened halves, from a tile that
// is copied as structs with no alignment. It stores the sum of a b^T over
// `count` tiles of a and b, each 16 x 16.
kernel void widened(device const half* ab, device float* out,
                    constant int& pitch, constant int& count,
                    uint lane [[thread_index_in_simdgroup]]) {
  struct Bytes {
    uchar bytes[16];
  };
  threadgroup half tile[32][24];
  const uint row = (lane / 4 & 4) + lane / 2 % 4;
  const uint column = (lane / 4 & 2) * 2 + lane % 2 * 2;
  simdgroup_float8x8 sums[4];
  for (int i = 0; i < 4; ++i) {
    sums[i] = simdgroup_float8x8(0);
  }
  for (int step = 0; step < count; ++step) {
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (int at = 0; at < 16; at += 8) {
      *(threadgroup Bytes*)&tile[lane][at] =
          *(device const Bytes*)&ab[lane * pitch + 16 * step + at];
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int k = i / 4 * 8, m = i / 2 % 2 * 8, n = i % 2 * 8;
      simdgroup_float8x8 a, b;
      for (int e = 0; e < 2; ++e) {
        a.thread_elements()[e] = tile[m + row][k + column + e];
        b.thread_elements()[e] = tile[16 + n + column + e][k + row];
      }
      simdgroup_multiply_accumulate(sums[i % 4], a, b, sums[i % 4]);
    }
  }
  for (int i = 0; i < 4; ++i) {
    simdgroup_store(sums[i], out, 16, ulong2(i % 2 * 8, i / 2 * 8));
  }
}
