// clang-format off
#include "common.h"

KERNEL(sum_never_zeroed) {
  float sum;
  for (uint k = 0; k < n; ++k) sum += x[k];  // @ uninitialized
  y[i] = sum;
}
KERNEL(second_of_two_declared) {
  float scale = 1, sum;
  for (int k = 0; k < 4; k++) sum += x[k];  // @ uninitialized
  y[i] = sum / scale;
}
KERNEL(maximum_with_no_start) {
  float most;
  for (uint k = 0; k < n; ++k) most = max(most, x[k]);  // @ uninitialized
  y[i] = most;
}
KERNEL(index_of_a_maximum_never_set) {
  Best best;
  best.value = 3;
  for (uint k = 0; k < n; ++k) if (x[k] > best.value) best = {x[k], k};
  y[i] = best.index;  // @ uninitialized
}
KERNEL(set_in_one_branch) {
  float v;
  if (i < n) v = x[i];
  y[i] = simd_sum(v);  // @ uninitialized
}
KERNEL(switch_with_no_default) {
  float v;
  switch (t % 3) { case 0: v = 1; break; case 1: v = 2; break; }
  y[i] = v;  // @ uninitialized
}
float sign_of(float v) { if (v > 1.5f) return 1; else if (v < 0) return -1; }
KERNEL(function_with_no_result) {
  y[i] = sign_of(x[i]);  // @ uninitialized
}
void maybe_set(thread float& out, bool sets) { if (sets) out = 1; }
KERNEL(output_parameter_left_alone) {
  float v;
  maybe_set(v, t != 7);
  y[i] = v;  // @ uninitialized
}
KERNEL(accumulators_zeroed_in_part) {
  float sums[8];
  for (int k = 0; k < 4; ++k) sums[k] = 0;
  for (uint k = 0; k < n; ++k) sums[k % 8] += x[k];  // @ uninitialized
  y[i] = sums[t % 8];
}
KERNEL(fourth_component) {
  float4 v;
  v.xyz = x[i];
  y[i] = dot(v, 1.0f * float4(2));  // @ uninitialized
}
KERNEL(vector_stored_with_a_gap) {
  float2 v;
  v.x = x[i];
  ((device float2*)y)[i] = v;  // @ uninitialized
}
KERNEL(struct_stored_with_a_member_unset) {
  Best best;
  best.value = x[i];
  ((device Best*)y)[i] = best;  // @ uninitialized
}
KERNEL(member_read_from_a_copy) {
  Best best;
  best.value = x[i];
  Best copy = best;
  y[i] = copy.index;  // @ uninitialized
}
KERNEL(constructor_leaves_a_member) {
  Moments m(x[i]);
  m.squares += x[i] * x[i];  // @ uninitialized
  y[i] = m.squares - m.sum;
}
float spread_of(Moments m) { return m.squares - m.sum; }  // @ uninitialized
KERNEL(temporary_leaves_a_member) {
  y[i] = spread_of(Moments(x[i]));
}
KERNEL(bit_field_unset) {
  Bits bits;
  bits.a = t;
  y[i] = bits.b;  // @ uninitialized
}
KERNEL(word_packed_into_without_zeroing) {
  uint word;
  for (uint k = 0; k < 8; ++k) word |= (u[k] & 15) << 4 * k;
  ((device uint*)y)[i] = word;  // @ uninitialized
}
KERNEL(matrix_accumulator_never_zeroed) {
  simdgroup_float8x8 a, sum;
  simdgroup_load(a, x, 8);
  simdgroup_multiply_accumulate(sum, a, a, sum);  // @ uninitialized
  simdgroup_store(sum, y + 64 * (2 * g + sg), 8);
}
KERNEL(array_of_half_matrices) {
  simdgroup_half8x8 a(1.0h), sums[2];
  sums[0] = simdgroup_half8x8(0.0h);
  for (uint k = 0; k < n; ++k) simdgroup_multiply_accumulate(sums[k % 2], a, a, sums[k % 2]);  // @ uninitialized
  y[i] = sums[1].thread_elements()[0];
}
KERNEL(tile_not_padded_with_zeros) {
  threadgroup float s[64];
  if (t % 8 < 5) s[t] = x[i];
  BARRIER;
  simdgroup_float8x8 a;
  simdgroup_load(a, s, 8);  // @ uninitialized
  y[i] = (a * simdgroup_float8x8(1)).thread_elements()[0];
}
KERNEL(matrix_type_with_a_column_unset) {
  float2x2 m;
  m[0] = x[i];
  y[i] = determinant(m);  // @ uninitialized
}
KERNEL(slots_for_more_simd_groups) {
  threadgroup float s[32];
  float part = simd_sum(x[i]);
  if (lane == 0) s[sg] = part;
  BARRIER;
  y[i] = simd_sum(s[lane]);  // @ uninitialized
}
KERNEL(times_zero_is_no_mask) {
  threadgroup float s[64];
  if (t < 40) s[t] = x[i];
  y[i] = s[t] * (t < 40);  // @ uninitialized
}
KERNEL(local_through_threadgroup_memory) {
  threadgroup float s[64];
  float v;
  if (t != 3) v = x[i];
  s[t] = v + 1;  // @ uninitialized
  BARRIER;
  y[i] = s[63 - t];
}
KERNEL(threadgroup_member_unset) {
  threadgroup Best s[64];
  s[t].value = x[i];
  Best own = s[t];  // @ uninitialized
  y[i] = own.index;
}
KERNEL(threadgroup_counter_never_zeroed) {
  threadgroup atomic_uint count;
  y[i] = ADD(&count, 1);  // @ uninitialized
}
KERNEL(index_with_no_value) {
  uint at;
  if (t > 0) at = t;
  y[i] = x[at];  // @ uninitialized
}
KERNEL(flag_with_no_value) {
  bool is_found;
  for (uint k = 0; k < n; ++k) if (x[k] > 5) is_found = true;
  if (is_found) y[i] = 1;  // @ uninitialized
}
KERNEL(loop_counter_with_no_start) {
  float sum = 0;
  for (uint k; k < n; ++k) sum += 1;  // @ uninitialized
  y[i] = sum;
}
KERNEL(output_added_to) {  // output y
  y[2 * i] += x[i];  // @ uninitialized
  y[2 * i + 1] = 0;
}
KERNEL(shuffle_inside_a_condition) {
  float v = x[i];
  if (lane < 16) v += simd_shuffle_down(v, 16);  // @ inactive-lane
  y[i] = v;
}
KERNEL(shuffle_after_an_early_return) {
  if (i >= n) return;
  float v = x[i];
  for (ushort step = 16; step > 0; step /= 2) v += simd_shuffle_xor(v, step);  // @ inactive-lane
  y[i] = v;
}
KERNEL(broadcast_from_a_partial_group) {  // size 40
  y[i] = simd_broadcast(x[i], 31);  // @ inactive-lane
}
KERNEL(written_for_64_lanes) {
  float v = x[i];
  for (ushort step = 32; step > 0; step /= 2) v += simd_shuffle_down(v, step);  // @ inactive-lane
  y[i] = v;
}
KERNEL(lane_by_the_thread_index) {
  y[i] = simd_shuffle(x[i], t);  // @ inactive-lane
}
KERNEL(quad_of_eight) {
  y[i] = quad_broadcast(x[i], 7);  // @ inactive-lane
}
KERNEL(row_times_stride) {
  y[i] = x[(g * big) * big + t];  // @ overflow
}
KERNEL(offset_scaled_in_place) {
  uint at = g * big;
  at *= big;  // @ overflow
  y[i] = x[at];
}
KERNEL(wrap_in_a_vector) {
  uint2 at = uint2(g * big, t) * uint2(big, 1);  // @ overflow
  y[i] = x[at.x + at.y];
}
KERNEL(wrap_in_a_packed_vector) {
  packed_uint2 at = uint2(g * big, t);
  at *= uint2(big, 1);  // @ overflow
  y[i] = x[at.x];
}
KERNEL(widened_too_late) {
  ulong at = ulong(g * big * big) + t;  // @ overflow
  y[i] = x[at];
}
KERNEL(wrap_then_divided) {
  y[i] = x[(g * big * big + 4 * t) / 4];  // @ overflow
}
KERNEL(wrap_then_rounded_down) {
  y[i] = x[(g * big * big + t) & ~3u];  // @ overflow
}
KERNEL(wrap_then_subtracted_from) {
  y[i] = x[(g * big * big + n) - t];  // @ overflow
}
KERNEL(wrap_kept_in_an_array) {
  uint starts[4];
  for (uint k = 0; k < 4; ++k) starts[k] = k * big * big;  // @ overflow
  y[i] = x[starts[t % 4]];
}
KERNEL(offset_cut_to_32_bits) {
  uint at = wide + t;  // @ overflow
  y[i] = x[at];
}
KERNEL(offset_cast_to_int) {
  y[i] = x[int(wide)];  // @ overflow
}
float element_at(device const float* x, uint at) { return x[at]; }
KERNEL(offset_cut_by_a_parameter) {
  y[i] = element_at(x, ulong(big) * big + t);  // @ overflow
}
KERNEL(signed_product) {
  y[i] = int(big) * int(big) / 2;  // @ overflow
}
KERNEL(division_by_an_empty_count) {
  y[i] = n / u[t];  // @ overflow
}
KERNEL(quantised_with_no_clamp) {
  y[i] = char(x[i] * 100);  // @ overflow
}
KERNEL(false_assertion) {
  assert(i < n);  // @ assert
}
KERNEL(unsigned_count_down) {
  for (uint k = n; k >= 0; k -= 2) y[i] = 1;  // @ timeout
}
