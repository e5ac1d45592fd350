// clang-format off
#include "common.h"

KERNEL(no_guard) {
  y[2 * i + 2] = 1;  // @ out-of-bounds
}
KERNEL(guard_off_by_one) {
  if (4 * i <= 256) y[4 * i] = 1;  // @ out-of-bounds
}
KERNEL(stencil_at_the_left_edge) {
  y[i] = x[int(i) - 1] + x[i];  // @ out-of-bounds
}
KERNEL(unsigned_minus_one) {
  if (i - 1 >= 0) y[i] = x[i - 1];  // @ out-of-bounds
}
KERNEL(wide_load_of_the_tail) {
  y[i] = float4(*(device const packed_float4*)(x + 2 * i)).w;  // @ out-of-bounds
}
KERNEL(misaligned_vector) {
  y[i] = length(*(device const float4*)(x + i));  // @ out-of-bounds
}
KERNEL(gather_with_no_clamp) {
  y[i] = x[u[i] * 3];  // @ out-of-bounds
}
KERNEL(select_reads_both_sides) {
  y[i] = select(0.0f, x[i * 4], i * 4 < 256);  // @ out-of-bounds
}
KERNEL(tile_too_small_for_the_group) {
  threadgroup float s[32];
  s[t] = x[i];  // @ out-of-bounds
}
KERNEL(halo_runs_into_the_next_row) {
  threadgroup float s[9][8];
  s[t / 8][t % 8 + 1] = x[i];  // @ out-of-bounds
}
KERNEL(matrix_load_past_the_tile) {
  threadgroup float s[64];
  s[t] = x[i];
  BARRIER;
  simdgroup_float8x8 m;
  simdgroup_load(m, s, 16);  // @ out-of-bounds
}
KERNEL(private_array_shorter_than_the_row) {
  float row[64];
  for (uint k = 0; k < n; ++k) row[k] = x[k];  // @ out-of-bounds
  y[i] = row[t];
}
KERNEL(component_past_a_vector) {
  float3 v = x[i];
  y[i] = v[t % 4];  // @ out-of-bounds
}
KERNEL(component_past_a_packed_vector) {
  packed_float3 v[2] = {float3(1), float3(2)};
  y[i] = v[0][t % 4];  // @ out-of-bounds
}
KERNEL(component_past_a_packed_vector_in_a_buffer) {
  y[i] = ((device const packed_float3*)x)[1][t % 4];  // @ out-of-bounds
}
KERNEL(column_past_a_matrix) {
  float2x2 m[2] = {float2x2(1), float2x2(2)};
  y[i] = m[0][t % 3].x;  // @ out-of-bounds
}
KERNEL(element_past_a_library_array) {
  array<array<float, 2>, 2> a = {};
  y[i] = a[0][t % 3];  // @ out-of-bounds
}
KERNEL(data_of_a_library_array) {
  array<float, 2> a[2] = {};
  y[i] = a[0].data()[t % 3];  // @ out-of-bounds
}
KERNEL(member_into_the_next) {
  Halves h = {};
  thread float* p = h.low;
  y[i] = p[t % 3];  // @ out-of-bounds
}
KERNEL(member_into_the_one_before) {
  Halves h = {};
  thread float* p = &h.high[0];
  p[-1] = 1;  // @ out-of-bounds
  y[i] = h.low[1];
}
KERNEL(scalar_member_into_another_type) {
  Best best = {1, 2};
  y[i] = (&best.value)[t % 2];  // @ out-of-bounds
}
KERNEL(own_subscript_operator) {
  Row row = {};
  row[t % 5] = 1;  // @ out-of-bounds
  y[i] = row.total;
}
KERNEL(threadgroup_member_into_the_next) {
  threadgroup Halves h;
  threadgroup float* p = h.low;
  if (t < 3) p[t] = 1;  // @ out-of-bounds
}
KERNEL(member_of_a_block_in_a_buffer) {
  device const uchar* q = ((device const Block*)x)[i % 8].quants;
  y[i] = q[t % 7];  // @ out-of-bounds
}
KERNEL(scalar_taken_for_a_vector) {
  float one = x[i];
  y[i] = length(*(thread packed_float2*)&one);  // @ out-of-bounds
}
KERNEL(vector_through_a_pointer) {
  float4 v = x[i];
  y[i] = ((thread float*)&v)[4];  // @ out-of-bounds
}
KERNEL(chosen_between_two_arrays) {
  float a[4] = {}, b[8] = {};
  thread float* p = t % 2 ? a : b;
  y[i] = p[t % 6] + a[t % 4] + b[t % 8];  // @ out-of-bounds
}
KERNEL(pointer_kept_in_an_array) {
  float a[4] = {}, b[4] = {};
  thread float* both[2] = {a, b};
  y[i] = both[t % 2][4];  // @ out-of-bounds
}
KERNEL(swapped_buffers_of_two_sizes) {
  float a[8] = {}, b[4] = {};
  thread float *from = a, *to = b;
  for (uint turn = 0; turn < n; ++turn) {
    to[turn % 8] = 1;  // @ out-of-bounds
    thread float* old = from; from = to; to = old;
  }
  y[i] = from[0];
}
constant float weights[5] = {1, 4, 6, 4, 1};
KERNEL(constant_table_too_short) {
  constant float* middle = weights + 2;
  y[i] = middle[t % 4];  // @ out-of-bounds
}
float total_of(thread const float* values, uint count) {
  return count == 0 ? 0 : *values + total_of(values + 1, count - 1);  // @ out-of-bounds
}
KERNEL(member_through_recursion) {
  Halves h = {};
  y[i] = total_of(h.low, 3);
}
KERNEL(bin_for_the_largest_value) {
  ADD(&c[uint(min(x[i], 1.5f) / 1.5f * 256)], 1);  // @ out-of-bounds
}
