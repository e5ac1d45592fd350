// clang-format off
#include "common.h"

KERNEL(pointer_made_before_its_guard) {
  device const float* row = x + 100 * i;
  if (100 * i < 256) y[i] = *row;
}
KERNEL(pointer_before_the_start) {
  device const float* from_one = x - 1;
  y[i] = from_one[i + 1];
}
KERNEL(pointer_to_the_end) {
  float a[4] = {1, 2, 3, 4}, sum = 0;
  for (thread float* p = &a[4]; p != a;) sum += *--p;
  y[i] = sum;
}
KERNEL(end_of_a_library_array) {
  array<float, 4> a = {1, 2, 3, 4};
  for (thread float* p = &a[0]; p != &a[4]; ++p) y[i] += *p;
}
KERNEL(range_loops) {
  Halves h = {{1, 2}, {3, 4}};
  array<float, 2> a = {5, 6};
  for (float v : h.high) for (float w : a) y[i] += v * w;
}
KERNEL(rows_taken_as_one) {
  float grid[2][4] = {};
  thread float* flat = &grid[0][0];
  flat[t % 8] = 1;
  y[i] = ((thread float*)grid)[7] + grid[1][t % 4];
}
KERNEL(threadgroup_rows_taken_as_one) {
  threadgroup float s[8][8];
  threadgroup float* flat = s[0];
  flat[t] = x[i];
  BARRIER;
  simdgroup_float8x8 m;
  simdgroup_load(m, &s[0][0], 8);
  y[i] = m.thread_elements()[1];
}
KERNEL(struct_taken_as_an_array) {
  Halves h = {};
  ((thread float*)&h)[t % 4] = 1;
  y[i] = h.high[1];
}
KERNEL(members_of_one_type_by_index) {
  Point p = {1, 2, 3};
  y[i] = (&p.x)[t % 3];
}
KERNEL(array_taken_as_vectors) {
  float4 vectors[2] = {1, 2};
  Halves h = {};
  *(thread packed_float2*)h.high = 1;
  y[i] = ((thread float*)vectors)[t % 8] + h.high[1];
}
void fill_from(thread float& first, uint count) { for (uint k = 0; k < count; ++k) (&first)[k] = k; }
KERNEL(array_through_its_first_element) {
  float a[4];
  fill_from(a[0], 4);
  y[i] = a[t % 4];
}
KERNEL(union_of_two_views) {
  union { float4 v; float a[4]; } both;
  both.v = x[i];
  thread float* p = both.a;
  y[i] = p[t % 4];
}
KERNEL(member_stepped_from_block_to_block) {
  device const Block* blocks = (device const Block*)x;
  device const uchar* q = blocks->quants;
  device const half* scale = &blocks->scale;
  for (uint k = 0; k < 4; ++k, q += sizeof(Block), scale += sizeof(Block) / 2) y[i] += q[t % 6] + isnan(*scale);
}
struct Counted { float count, data[1]; };
KERNEL(array_of_any_length) {
  device const float* data = ((device const Counted*)x)->data;
  y[i] = data[i] + ((device const Counted*)x)->data[t];
}
KERNEL(pointers_kept_in_an_array) {
  float a[2] = {1, 2}, b[8] = {};
  thread float* both[2] = {a, b};
  device const float* rows[2] = {x, x + 128};
  y[i] = both[t % 2][t % 2 * 7] + rows[t % 2][127];
}
constant float odd[2] = {1, 3}, even[3] = {0, 2, 4};
constant float* constant tables[2] = {odd, even};
KERNEL(table_of_tables) {
  y[i] = tables[t % 2][t % 2 + 1];
}
KERNEL(address_rounded_as_a_number) {
  threadgroup float s[72];
  threadgroup float* aligned = (threadgroup float*)((ulong(s) + 15) & ~15ul);
  aligned[t] = x[i];
  y[i] = aligned[t];
}
KERNEL(clamped_at_both_edges) {
  y[i] = x[clamp(int(3 * i) - 9, 0, 255)] + x[min(i - 1, 255u)];
}
KERNEL(guard_by_unsigned_wrap) {
  for (int step = -1; step <= 1; ++step) if (i + step < 128) y[i] += x[i + step];
}
KERNEL(packed_at_any_offset) {
  y[i] = length(float3(*(device const packed_float3*)(x + i + 126)));
}
float sum_of(thread const float* values, uint count) { return count == 0 ? 0 : *values + sum_of(values + 1, count - 1); }
KERNEL(member_through_recursion) {
  Halves h = {{1, 2}, {3, 4}};
  y[i] = sum_of(h.low, 2) + sum_of((thread float*)&h, 4);
}
KERNEL(array_in_a_lambda) {
  float a[4] = {};
  auto put = [&](uint k) { a[k] = k; };
  auto get = [=](uint k) { const thread float* p = a; return p[k]; };
  put(t % 4);
  y[i] = get(3) + a[0];
}
KERNEL(own_subscript_operator) {
  Row row = {};
  for (uint k = 0; k < 4; ++k) row.total += row[k] = x[k];
  y[i] = row.total;
}
KERNEL(negative_offset_as_unsigned) {
  uint back = -2;
  y[i] = x[i + 2 + back] + x[255 + i * back];
}
KERNEL(wraps_that_cancel) {
  y[i] = x[(big + 1) * big - big * big - big + i];
}
KERNEL(hash_masked) {
  y[i] = x[(i * 2654435761u) & 255];
}
KERNEL(hash_by_its_top_bits) {
  y[i] = x[(i * 2654435761u) >> 24];
}
KERNEL(hash_modulo_a_prime) {
  y[i] = x[(i * 73856093u ^ t * 19349663u) % 251];
}
KERNEL(hash_of_a_string) {
  uint h = 0;
  for (uint k = 0; k < 12; ++k) h = h * 31 + u[k + t];
  y[i] = x[h % n] + x[h / 0x1000001u];
}
KERNEL(hash_scaled_to_a_range) {
  uint h = i * 747796405u + 2891336453u;
  y[i] = x[mulhi(h, n)] + x[(ulong(h) * n) >> 32] + x[uint(float(h >> 8) / 16777216 * 256)];
}
KERNEL(generator_of_64_bits) {
  ulong state = (i + wide) * 6364136223846793005ul + 1;
  y[i] = x[uint(state) % n] + x[uint(state) >> 24] + x[uint(state >> 56)];
}
KERNEL(field_by_two_shifts) {
  uint word = u[i] * big + big * 4096 + t;
  y[i] = x[(word << 24) >> 24] + x[(word << 8) >> 24] + x[extract_bits(word, 16, 8)];
}
KERNEL(index_in_the_low_half_of_a_key) {
  ulong key = ulong(n) << 32 | i;
  y[i] = x[uint(key)] + x[uint(wide)] * (wide >> 32);
}
KERNEL(keys_with_their_index_from_a_buffer) {
  y[i] = x[uint(((device const ulong*)u)[t])];
}
KERNEL(byte_of_a_word_as_an_index) {
  uchar low = n * i;
  y[i] = x[low];
}
KERNEL(ring_with_a_free_running_count) {
  uint head = 0xb0000000u + 0x4ffffff0u * min(n, 1u) + i;
  y[i] = x[head % 256] + x[(head + 0x50000000u) & 255];
}
KERNEL(wrap_in_a_pointer_that_goes_unused) {
  device const float* row = x + g * big * big;
  if (g == 0) y[i] = row[t];
}
KERNEL(widened_in_time) {
  y[i] = x[(ulong(g) * big * big + t) % 256] + x[uint(wide - ulong(big) * big)];
}
KERNEL(aligned_words_around_a_member) {
  struct Block {
    uchar scale, bytes[16];
  };
  device const uchar* p = ((device const Block*)u)[t % 32].bytes;
  device const uint* words = (device const uint*)((ulong)p & ~3ul);
  y[i] = words[0] >> (ulong)p % 4 * 8;
}
