// clang-format off
#include "common.h"

KERNEL(double_buffers_with_one_barrier) {
  threadgroup float s[2][64];
  for (uint k = 0; k < 4; ++k) {
    s[k % 2][t] = x[64 * k + t];
    BARRIER;
    y[i] += s[k % 2][63 - t];
  }
}
KERNEL(simd_barrier_within_a_simd_group) {
  threadgroup float s[64];
  s[t] = x[i];
  simdgroup_barrier(mem_flags::mem_threadgroup);
  y[i] = s[t ^ 31];
}
KERNEL(own_slot_with_no_barrier) {
  threadgroup float s[64];
  for (uint k = 0; k < 4; ++k) { s[t] = x[k]; y[i] += s[t]; }
}
KERNEL(bytes_of_one_word) {
  ((device uchar*)y)[i] = i;
}
KERNEL(components_of_one_vector) {
  ((device float4*)y)[i / 4][i % 4] = x[i];
}
KERNEL(all_raise_one_plain_flag) {
  if (x[i] > 1.5f) y[0] = 1;
}
KERNEL(barrier_under_a_uniform_condition) {
  if (g == 1) for (uint k = 0; k < g + 2; ++k) BARRIER;
  y[i] = 1;
}
KERNEL(whole_group_returns) {
  if (g == 1) return;
  BARRIER;
  y[i] = 1;
}
KERNEL(compaction_by_tickets) {
  if (x[i] > 1.5f) y[ADD(c, 1)] = x[i];
}
KERNEL(float_sum_by_compare_exchange) {
  uint old = LOAD(c);
  while (!SWAP(c, old, as_type<uint>(as_type<float>(old) + x[i]))) {}
}
KERNEL(compare_exchange_with_a_fresh_load) {
  uint old;
  do old = LOAD(c); while (u[i] > old && !SWAP(c, old, u[i]));
}
KERNEL(maximum_tested_first) {
  if (i > LOAD(c)) atomic_fetch_max_explicit(c, i, RELAXED);
}
KERNEL(flag_tested_before_it_is_raised) {
  if (LOAD(c) == 0) STORE(c, 1);
}
KERNEL(level_of_a_search) {
  if (LOAD(&c[u[i] / 4]) == 0) { STORE(&c[u[i] / 4], n + 1); STORE(&c[255], 1); }
}
KERNEL(any_store_wins) {
  STORE(&c[i % 4], i);
}
KERNEL(load_then_store_of_an_own_element) {
  STORE(&c[i], LOAD(&c[i]) + 1);
}
KERNEL(load_then_store_in_turns) {
  for (uint k = 0; k < 4; ++k) {
    if (t == 16 * k) STORE(&c[g], LOAD(&c[g]) + 1);
    DEVICE_BARRIER;
  }
}
KERNEL(one_writer_and_many_watchers) {
  if (i == 0) STORE(c, LOAD(c) + 1);
  else if (LOAD(c) > 5) y[i] = 1;
}
KERNEL(paths_compressed_in_a_forest) {
  uint parent = LOAD(&c[t]), next = LOAD(&c[parent]);
  if (parent != next + 1) STORE(&c[t], next);
}
KERNEL(counter_of_each_group_zeroed_by_it) {
  if (t == 0) STORE(&c[g], 0);
  DEVICE_BARRIER;
  ADD(&c[g], 1);
  DEVICE_BARRIER;
  y[i] = LOAD(&c[g]);
}
KERNEL(counter_of_the_next_launch_zeroed) {
  if (i == 0) STORE(c + 1, 0);
  ADD(c, 1);
}
KERNEL(last_thread_resets_the_counter) {
  if (ADD(c, 1) == 127) STORE(c, 0);
}
KERNEL(last_group_takes_and_resets_the_total) {
  threadgroup bool is_last;
  ADD(c + 1, u[i]);
  DEVICE_BARRIER;
  if (t == 0) is_last = ADD(c, 1) == 1;
  BARRIER;
  if (is_last && t == 5) { y[0] = LOAD(c + 1); STORE(c + 1, 0); STORE(c, 0); }
}
KERNEL(reset_that_the_others_wait_for) {
  if (i == 0) { STORE(c, 0); FENCE; STORE(c + 1, 1); }
  while (LOAD(c + 1) == 0) {}
  ADD(c, 1);
}
KERNEL(bins_of_the_group_merged) {
  threadgroup atomic_uint bins[8];
  if (t < 8) STORE(&bins[t], 0);
  BARRIER;
  ADD(&bins[u[i] % 8], 1);
  BARRIER;
  if (t < 8 && LOAD(&bins[t]) != 0) ADD(&c[t], LOAD(&bins[t]));
}
KERNEL(insertion_into_a_table) {
  for (uint slot = u[i] / 2 % 16;; slot = (slot + 1) % 256) {
    uint old = 0;
    if (SWAP(&c[slot], old, i + 1)) { y[slot] = x[i]; break; }
  }
}
KERNEL(plain_data_under_a_lock) {
  if (lane != 0) return;
  while (atomic_exchange_explicit(c, 1, RELAXED) != 0) {}
  FENCE;
  y[0] += x[i];
  FENCE;
  STORE(c, 0);
}
KERNEL(atomic_data_under_a_relaxed_lock) {
  for (bool is_done = false; !is_done;) {
    uint open = 0;
    if (SWAP(c, open, 1)) {
      STORE(c + 1, LOAD(c + 1) * 3 + 1);
      STORE(c, 0);
      is_done = true;
    }
  }
}
KERNEL(groups_take_turns) {
  if (t != 0) return;
  while (LOAD(c) != g) {}
  FENCE;
  y[0] += x[i];
  FENCE;
  STORE(c, g + 1);
}
KERNEL(all_fence_and_one_signals) {
  threadgroup bool is_last;
  y[i] = x[i];
  FENCE;
  DEVICE_BARRIER;
  if (t == 0) is_last = ADD(c, 1) == 1;
  BARRIER;
  if (is_last) { FENCE; y[128 + t] = y[t] + y[127 - t]; }
}
KERNEL(one_fences_for_its_group) {
  y[i] = x[i];
  DEVICE_BARRIER;
  if (i == 0) atomic_store_explicit(c, 1, memory_order_release);
  if (i == 64) while (atomic_load_explicit(c, memory_order_acquire) == 0) {}
  DEVICE_BARRIER;
  if (g == 1) y[128 + t] = y[t];
}
KERNEL(handed_on_through_two_flags) {
  if (i == 0) { y[0] = 1; FENCE; STORE(c, 1); }
  if (i == 32) { while (LOAD(c) == 0) {} FENCE; STORE(c + 1, 1); }
  if (i == 64) { while (LOAD(c + 1) == 0) {} FENCE; y[1] = y[0]; }
}
KERNEL(first_simd_group_waits_for_the_second) {
  if (t == 32) { y[g] = x[i]; FENCE; STORE(c + g, 1); }
  if (t == 0) { while (LOAD(c + g) == 0) {} FENCE; y[2 + g] = y[g]; }
}
