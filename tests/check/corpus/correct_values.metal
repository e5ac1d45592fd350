// clang-format off
#include "common.h"

KERNEL(discarded_by_select) {
  threadgroup float s[32];
  if (lane == 0) s[sg] = x[i];
  BARRIER;
  y[i] = simd_sum(select(0.0f, s[lane], lane < 2));
}
KERNEL(discarded_by_a_later_condition) {
  threadgroup float s[64];
  if (t < 40) s[t] = x[i];
  float v = exp(s[t]) * 2;
  y[i] = t < 40 ? v : 0;
}
KERNEL(discarded_in_some_components) {
  threadgroup float4 s[64];
  s[t].xy = x[i];
  y[i] = length(select(float4(0), s[t] * 2, bool4(true, true, false, false)));
}
KERNEL(discarded_after_min_and_abs) {
  int v;
  if (t < 40) v = t;
  int most = max(abs(v), 3) / clamp(v, 1, 9);
  if (t < 40) y[i] = most;
}
KERNEL(discarded_after_a_choice) {
  float v;
  if (t < 40) v = x[i];
  float w = v > 1.5f ? v : -v;
  if (w < 0 && v < 1.2f) w = 0;
  if (t < 40) y[i] = w;
}
KERNEL(discarded_after_a_division) {
  uint count;
  if (t % 2) count = t;
  uint share = n / count;
  y[i] = t % 2 ? share : 0;
}
KERNEL(discarded_by_a_mask) {
  uint v;
  if (t % 2) v = t;
  y[i] = (v & -(t % 2)) + v * (t % 2);
}
KERNEL(set_and_used_under_one_condition) {
  float v;
  if (i < n) v = x[i];
  BARRIER;
  if (i < n) y[i] = v;
}
KERNEL(set_in_the_first_turn) {
  float most;
  for (uint k = 0; k < n; ++k) most = k == 0 || x[k] > most ? x[k] : most;
  y[i] = most;
}
KERNEL(pipeline_that_starts_empty) {
  float before, last;
  for (uint k = 0; k < n; ++k) {
    if (k >= 2) y[i] += before;
    before = last;
    last = x[k];
  }
}
KERNEL(shifted_out_of_a_word) {
  uint word;
  for (uint k = 0; k < 4; ++k) word = word << 8 | u[k];
  y[i] = word;
}
KERNEL(word_filled_byte_by_byte) {
  uint word;
  for (uint k = 0; k < 4; ++k) word = (word & ~(255u << 8 * k)) | u[k] << 8 * k;
  y[i] = word;
}
KERNEL(word_filled_through_a_pointer) {
  uint word;
  for (uint k = 0; k < 4; ++k) ((thread uchar*)&word)[k] = u[k];
  y[i] = word;
}
KERNEL(bit_fields_set_one_by_one) {
  Bits bits;
  bits.a = t;
  y[i] = bits.a;
  bits.b = t;
  ((device Bits*)y)[128 + i] = bits;
}
KERNEL(struct_stored_with_its_padding) {
  Gappy item;
  item.tag = 1;
  item.value = x[i];
  ((device Gappy*)y)[i] = item;
}
KERNEL(padding_through_threadgroup_memory) {
  threadgroup Gappy s[64];
  s[t].tag = 1;
  s[t].value = x[i];
  BARRIER;
  ((device Gappy*)y)[i] = s[63 - t];
}
KERNEL(array_of_padded_structs) {
  Gappy items[2];
  for (uint k = 0; k < 2; ++k) { items[k].tag = k; items[k].value = x[k]; }
  ((device Gappy*)y)[i] = items[t % 2];
}
struct Spelt { float value, _pad; };
KERNEL(padding_that_is_spelt_out) {
  Spelt item;
  item.value = x[i];
  ((device Spelt*)y)[i] = item;
}
struct Body { float3 place; };
KERNEL(vector_of_three_in_a_struct) {
  Body body;
  body.place.x = body.place.y = body.place.z = x[i];
  if (i < 64) ((device Body*)y)[i] = body;
}
KERNEL(union_set_by_its_smaller_member) {
  union Either { uchar small; float large; } item;
  item.small = t;
  ((device Either*)y)[i] = item;
}
Best value_only(float v) { Best best; best.value = v; return best; }
KERNEL(struct_passed_on_half_set) {
  Best a = value_only(x[i]), b = a;
  y[i] = b.value;
}
KERNEL(constructor_leaves_a_member_for_later) {
  Moments m(x[i]);
  m.squares = m.sum * m.sum;
  y[i] = m.squares + Moments(2).sum;
}
struct Defaults { float a = 1; float b; };
KERNEL(value_initialised) {
  Defaults d{}, e = Defaults();
  Best best = {};
  float3 v{};
  y[i] = d.b + e.b + best.index + v.z;
}
KERNEL(vector_worked_on_whole_and_used_in_part) {
  float4 v;
  v.xy = x[i];
  half4 h = half4(fma(v, v, float4(1)));
  y[i] = h.x + h.y;
}
KERNEL(half_of_a_shuffled_word) {
  half2 pair;
  pair.x = x[i];
  y[i] = simd_shuffle_xor(pair, 1).x;
}
KERNEL(array_filled_as_far_as_it_is_read) {
  float stack[16];
  uint top = 0;
  for (uint k = 0; k <= t % 16; ++k) stack[top++] = x[k];
  while (top != 0) y[i] += stack[--top];
}
KERNEL(arrays_copied_whole) {
  array<float, 8> a;
  a[t % 8] = x[i];
  array<float, 8> b = a;
  y[i] = b[t % 8];
}
KERNEL(set_by_the_library) {
  float whole, cosine;
  int exponent;
  float parts = modf(x[i], whole) + sincos(x[i], cosine) + frexp(x[i], exponent);
  y[i] = parts + whole + cosine + exponent;
}
KERNEL(matrix_set_by_a_product) {
  simdgroup_float8x8 a, product;
  simdgroup_load(a, x, 8);
  simdgroup_multiply(product, a, a);
  simdgroup_store(product, y + 64 * (2 * g + sg), 8);
}
KERNEL(matrix_set_by_its_elements) {
  simdgroup_float8x8 a;
  a.thread_elements()[0] = a.thread_elements()[1] = x[i];
  y[i] = (a * a).thread_elements()[0];
}
KERNEL(rows_of_a_tile_that_go_unused) {
  threadgroup float s[64], product[64];
  if (t < 40) s[t] = x[i];
  BARRIER;
  if (sg == 0) {
    simdgroup_float8x8 a, b;
    simdgroup_load(a, s, 8);
    simdgroup_load(b, x, 8);
    simdgroup_store(a * b, product, 8);
  }
  BARRIER;
  if (t < 40) y[i] = product[t];
}
KERNEL(columns_of_a_tile_that_go_unused) {
  threadgroup half s[64], product[64];
  if (t % 8 < 5) s[t] = x[i];
  BARRIER;
  if (sg == 0) {
    simdgroup_half8x8 b;
    simdgroup_load(b, s, 8);
    simdgroup_store(simdgroup_half8x8(2.0h) * b, product, 8);
  }
  BARRIER;
  if (t % 8 < 5) y[i] = product[t];
}
KERNEL(scan_whose_tail_goes_unused) {
  float v;
  if (lane < 20) v = x[i];
  float before = simd_prefix_exclusive_sum(v);
  if (lane <= 20) y[i] = before;
}
KERNEL(broadcast_from_the_lane_that_has_it) {
  float v;
  if (lane == 0) v = x[i];
  y[i] = simd_broadcast_first(v) + simd_shuffle(v, 0);
}
KERNEL(quads_that_go_unused) {
  float v;
  if (lane < 8) v = x[i];
  float sum = quad_sum(v);
  if (lane < 8) y[i] = sum;
}
KERNEL(reduction_in_half_a_simd_group) {  // size 16
  float v = x[i];
  for (ushort step = 8; step > 0; step /= 2) v += simd_shuffle_down(v, step);
  if (t == 0) y[g] = v;
}
KERNEL(argmax_in_half_a_simd_group) {  // size 16
  Best best = {x[i], i};
  for (ushort step = 8; step > 0; step /= 2) {
    Best other = {simd_shuffle_down(best.value, step), simd_shuffle_down(best.index, step)};
    if (other.value > best.value || (other.value == best.value && other.index < best.index)) best = other;
  }
  if (t == 0) y[g] = x[best.index];
}
KERNEL(neighbour_past_the_last_lane) {
  float right = simd_shuffle(x[i], lane + 1), left = simd_shuffle(x[i], lane - 1);
  y[i] = (lane < 31 ? right : 0) + (lane > 0 ? left : 0);
}
KERNEL(rotation_by_any_distance) {
  y[i] = simd_shuffle_rotate_down(x[i], 40) + simd_shuffle_up(x[i], 31);
}
KERNEL(sum_of_the_active_lanes) {
  if (i < n && lane % 3 == 0) y[i] = simd_sum(x[i]) + simd_broadcast_first(x[i]);
}
KERNEL(output_read_after_it_is_written) {  // output y
  y[i] = x[i];
  DEVICE_BARRIER;
  y[128 + i] = y[64 * g + 63 - t];
}
KERNEL(output_read_and_scaled_only_if_asked) {  // output y
  float old = y[i];
  y[i] = y[128 + i] = x[i] + (n == 0 ? old : 0);
}
KERNEL(half_infinite_on_purpose) {
  y[i] = float(half(t == 0 ? -INFINITY : x[i])) + 1 / (1 + exp(half(x[i] * 20)));
}
KERNEL(conversions_at_their_limits) {
  y[i] = char(clamp(x[i] * 100, -128.0f, 127.9f)) + uint(-0.5f * x[i] / 2) + int(x[i] * NAN);
}
KERNEL(true_assertions) {
  assert(i < 128 && n == 100);
  y[i] = 1;
}
inline float grown(float v);
inline float kept(float v) { return v > 12 ? grown(v) : v; }
inline float grown(float v) { return v < 12 ? kept(v) : exp(-v); }
KERNEL(functions_that_call_each_other) {
  y[i] = kept(x[i]);
}
