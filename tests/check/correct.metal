// Correct kernels, for test_mutants.py. GUARD marks each bounds check. They run
// in groups of 64 threads, or of 8 by 8.
// clang-format off: each mutant changes one line.
#include <metal_stdlib>
using namespace metal;

#define GUARD(...) (__VA_ARGS__)
#define DATA device const float* x, device float* y, constant uint& n
#define LINE                                   \
  uint i [[thread_position_in_grid]],          \
  uint tid [[thread_index_in_threadgroup]],    \
  uint group [[threadgroup_position_in_grid]], \
  uint lane [[thread_index_in_simdgroup]],     \
  uint sg [[simdgroup_index_in_threadgroup]]
#define SQUARE                                \
  uint2 at [[thread_position_in_grid]],       \
  uint2 t [[thread_position_in_threadgroup]], \
  uint2 tile [[threadgroup_position_in_grid]]

kernel void scale(DATA, LINE) {
  if (GUARD(i < n)) y[i] = 2 * x[i];
}

kernel void scale_by_fours(DATA, LINE) {
  if (GUARD(4 * i + 4 <= n)) {
    ((device float4*)y)[i] = 2 * ((device const float4*)x)[i];
  } else {
    for (uint k = 4 * i; k < 4 * i + 4; ++k) {
      if (GUARD(k < n)) y[k] = 2 * x[k];
    }
  }
}

kernel void stencil(DATA, LINE) {
  if (!GUARD(i < n)) return;
  y[i] = (GUARD(i > 0) ? x[i - 1] : 0) + x[i] + (GUARD(i + 1 < n) ? x[i + 1] : 0);
}

kernel void tiled_stencil(DATA, LINE) {
  threadgroup float s[66];
  s[tid + 1] = GUARD(i < n) ? x[i] : 0;
  if (tid == 0) s[0] = GUARD(i > 0) ? x[i - 1] : 0;
  if (tid == 63) s[65] = GUARD(i + 1 < n) ? x[i + 1] : 0;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (GUARD(i < n)) y[i] = s[tid] + s[tid + 1] + s[tid + 2];
}

kernel void tree_sum(DATA, LINE) {
  threadgroup float s[64];
  s[tid] = GUARD(i < n) ? x[i] : 0;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (uint step = 32; step > 0; step /= 2) {
    if (GUARD(tid < step)) s[tid] += s[tid + step];
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
  if (tid == 0) y[group] = s[0];
}

kernel void simd_reduce(DATA, LINE) {
  threadgroup float s[2];
  float sum = simd_sum(GUARD(i < n) ? x[i] : 0);
  if (lane == 0) s[sg] = sum;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  sum = simd_sum(GUARD(lane < 2) ? s[lane] : 0);
  if (tid == 0) y[group] = sum;
}

kernel void scan(DATA, LINE) {
  threadgroup float s[64];
  s[tid] = GUARD(i < n) ? x[i] : 0;
  for (uint step = 1; step < 64; step *= 2) {
    threadgroup_barrier(mem_flags::mem_threadgroup);
    float before = GUARD(tid >= step) ? s[tid - step] : 0;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    s[tid] += before;
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);  // Harmless to remove.
  if (GUARD(i < n)) y[i] = s[tid];
}

kernel void softmax(DATA, LINE) {
  threadgroup float s[2];
  float value = GUARD(tid < n) ? x[group * n + tid] : -INFINITY;
  if (tid >= n) value = -INFINITY;
  float most = simd_max(value);
  if (lane == 0) s[sg] = most;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  value = exp(value - max(s[0], s[1]));
  float sum = simd_sum(value);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (lane == 0) s[sg] = sum;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (GUARD(tid < n)) y[group * n + tid] = value / (s[0] + s[1]);
}

kernel void two_pass_norm(DATA, LINE) {
  threadgroup float s[64];
  float value = GUARD(tid < n) ? x[group * n + tid] : 0;
  s[tid] = value;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  float mean = 0;
  for (uint k = 0; k < n; ++k) mean += s[k] / n;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  s[tid] = (value - mean) * (value - mean);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  float variance = 0;
  for (uint k = 0; k < n; ++k) variance += s[k] / n;
  if (GUARD(tid < n)) y[group * n + tid] = (value - mean) * rsqrt(variance);
}

kernel void histogram(DATA, LINE) {
  threadgroup atomic_uint bins[8];
  if (GUARD(tid < 8)) atomic_store_explicit(&bins[tid], 0, memory_order_relaxed);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (GUARD(i < n)) {
    atomic_fetch_add_explicit(&bins[uint((x[i] - 1) * 8)], 1, memory_order_relaxed);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (GUARD(tid < 8)) {
    y[group * 8 + tid] = atomic_load_explicit(&bins[tid], memory_order_relaxed);
  }
}

kernel void bitonic_sort(DATA, LINE) {
  threadgroup float s[64];
  s[tid] = GUARD(i < n) ? x[i] : INFINITY;
  for (uint size = 2; size <= 64; size *= 2) {
    for (uint step = size / 2; step > 0; step /= 2) {
      threadgroup_barrier(mem_flags::mem_threadgroup);
      uint other = tid ^ step;
      if (other > tid && (s[tid] > s[other]) == ((tid & size) == 0)) {
        float kept = s[tid];
        s[tid] = s[other];
        s[other] = kept;
      }
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (GUARD(i < n)) y[i] = s[tid];
}

kernel void reverse_in_device_memory(DATA, LINE) {
  uint count = min(64u, n - group * 64);
  if (GUARD(i < n)) y[i] = x[i];
  threadgroup_barrier(mem_flags::mem_device);
  float value = GUARD(tid < count) ? y[group * 64 + count - 1 - tid] : 0;
  threadgroup_barrier(mem_flags::mem_device);
  if (GUARD(i < n)) y[i] = value;
}

kernel void rotate_lanes(DATA, LINE) {
  threadgroup float s[2][32];
  s[sg][lane] = GUARD(i < n) ? x[i] : 0;
  simdgroup_barrier(mem_flags::mem_threadgroup);
  if (GUARD(i < n)) y[i] = s[sg][(lane + 1) % 32];
}

kernel void transpose_tiles(DATA, SQUARE) {
  threadgroup float s[8][9];
  if (GUARD(at.x < n) && GUARD(at.y < n)) s[t.y][t.x] = x[at.y * n + at.x];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  uint2 to = tile.yx * 8 + t;
  if (GUARD(to.x < n) && GUARD(to.y < n)) y[to.y * n + to.x] = s[t.x][t.y];
}

kernel void square(DATA, SQUARE) {
  threadgroup float a[8][8], b[8][8];
  float sum = 0;
  for (uint k = 0; k < n; k += 8) {
    a[t.y][t.x] = GUARD(at.y < n) && GUARD(k + t.x < n) ? x[at.y * n + k + t.x] : 0;
    b[t.y][t.x] = GUARD(k + t.y < n) && GUARD(at.x < n) ? x[(k + t.y) * n + at.x] : 0;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint j = 0; j < 8; ++j) sum += a[t.y][j] * b[j][t.x];
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
  if (GUARD(at.x < n) && GUARD(at.y < n)) y[at.y * n + at.x] = sum;
}

kernel void square_by_simdgroup(DATA, LINE) {
  threadgroup float s[64], product[64];
  s[tid] = GUARD(tid / 8 < n) && tid % 8 < n ? x[tid / 8 * n + tid % 8] : 0;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (sg == 0) {
    simdgroup_float8x8 a;
    simdgroup_load(a, s);
    simdgroup_store(a * a, product);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (GUARD(tid < n * n)) y[tid] = product[tid / n * 8 + tid % n];
}

kernel void count_above(DATA, LINE) {
  threadgroup atomic_uint count;
  if (tid == 0) atomic_store_explicit(&count, 0, memory_order_relaxed);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  uint above = 0;
  for (uint k = tid; k < n; k += 64) above += x[k] > 1 + 0.25f * group;
  atomic_fetch_add_explicit(&count, above, memory_order_relaxed);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (tid == 0) y[group] = atomic_load_explicit(&count, memory_order_relaxed);
}

kernel void moments(DATA, LINE) {
  float2 sums = 0;
  for (uint k = lane; k < n; k += 32) sums += float2(x[k], x[k] * x[k]);
  sums = simd_sum(sums);
  if (GUARD(i < 2)) y[i] = sums[i];
}

kernel void largest(DATA, LINE) {
  float most = 0;
  for (uint k = i; k < n; k += 192) most = max(most, x[k]);
  most = simd_max(most);
  if (lane == 0) y[2 * group + sg] = most;
}

kernel void sum_of_squares(DATA, LINE) {
  simdgroup_float8x8 sum = make_filled_simdgroup_matrix<float, 8, 8>(0.0f);
  for (uint k = 0; k < n; k += 64) {
    simdgroup_float8x8 a;
    simdgroup_load(a, x + k);
    simdgroup_multiply_accumulate(sum, a, a, sum);
  }
  if (sg == 0) simdgroup_store(sum, y);
}
