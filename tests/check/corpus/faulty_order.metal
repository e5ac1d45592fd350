// clang-format off
#include "common.h"

KERNEL(tile_read_before_the_barrier) {
  threadgroup float s[64];
  s[t] = x[i];
  y[i] = s[63 - t];  // @ race
}
KERNEL(tile_refilled_too_early) {
  threadgroup float s[64];
  for (uint k = 0; k < 2; ++k) {
    s[t] = x[64 * k + t];
    BARRIER;
    y[i] += s[63 - t];  // @ race
  }
}
KERNEL(simd_barrier_for_the_whole_group) {
  threadgroup float s[2];
  if (lane == 0) s[sg] = x[i];
  simdgroup_barrier(mem_flags::mem_threadgroup);
  y[i] = s[0] + s[1];  // @ race
}
KERNEL(last_steps_with_no_barrier) {
  threadgroup float s[64];
  s[t] = x[i];
  BARRIER;
  for (uint step = 32; step > 0; step /= 2) if (t < step) s[t] += s[t + step];  // @ race
}
KERNEL(scan_in_place) {
  threadgroup float s[64];
  s[t] = x[i];
  for (uint step = 1; step < 64; step *= 2) {
    BARRIER;
    if (t >= step) s[t] += s[t - step];  // @ race
  }
}
KERNEL(plain_sum_into_one_element) {
  y[0] += x[i];  // @ race
}
KERNEL(scatter_with_repeats) {
  y[u[i] / 2] = x[i];  // @ race
}
KERNEL(output_by_the_local_index) {
  y[t] = x[i];  // @ race
}
KERNEL(stencil_in_place) {
  y[i + 1] = y[i] + x[i];  // @ race
}
KERNEL(barrier_taken_for_the_grid) {
  y[i] = x[i];
  DEVICE_BARRIER;
  y[128 + i] = y[127 - i];  // @ race
}
KERNEL(nibbles_of_one_byte) {
  ((device uchar*)y)[i / 2] |= (u[i] & 15) << 4 * (i % 2);  // @ race
}
KERNEL(every_simd_group_stores_the_tile) {
  simdgroup_store(make_filled_simdgroup_matrix<float, 8, 8>(float(sg)), y + 64 * g, 8);  // @ race
}
KERNEL(barrier_under_a_guard) {
  if (i < n) BARRIER;  // @ divergent-barrier
}
KERNEL(barrier_in_an_uneven_loop) {
  for (uint k = t; k < n; k += 64) BARRIER;  // @ divergent-barrier
}
KERNEL(load_then_store) {
  uint v = LOAD(c);
  STORE(c, v + 1);  // @ race
}
KERNEL(load_then_store_by_one_thread_of_each_group) {
  if (t == 0) STORE(c, LOAD(c) + 1);  // @ race
}
KERNEL(float_sum_by_load_and_store) {
  float old = as_type<float>(LOAD(&c[t]));
  STORE(&c[t], as_type<uint>(old + x[i]));  // @ race
}
KERNEL(maximum_by_test_and_store) {
  uint v = 200 - i;
  if (v > LOAD(c)) STORE(c, v);  // @ race
}
KERNEL(claim_by_test_and_store) {
  if (LOAD(c) == 0) {
    STORE(c, 1);  // @ race
    y[ADD(c + 1, 1)] = i;
  }
}
KERNEL(threadgroup_load_then_store) {
  threadgroup atomic_uint count;
  if (t == 0) STORE(&count, 0);
  BARRIER;
  STORE(&count, LOAD(&count) + 1);  // @ race
}
KERNEL(counter_zeroed_by_the_first_thread) {
  if (i == 0) STORE(c, 0);
  DEVICE_BARRIER;
  ADD(c, 1);  // @ race
}
KERNEL(counter_zeroed_by_the_last_thread) {
  ADD(c, 1);
  if (i == 127) STORE(c, 0);  // @ race
}
KERNEL(bins_zeroed_by_every_group) {
  STORE(&c[t], 0);
  DEVICE_BARRIER;
  ADD(&c[u[i] % 64], 1);  // @ race
}
KERNEL(plain_reset_of_a_counter) {
  if (i == 0) *(device uint*)c = 0;
  DEVICE_BARRIER;
  y[ADD(c, 1)] = 1;  // @ race
}
KERNEL(reset_under_a_compare_exchange_loop) {
  if (i == 0) STORE(c, 0);
  DEVICE_BARRIER;
  uint old = LOAD(c);
  while (!SWAP(c, old, old + 2)) {}  // @ race
}
KERNEL(bins_zeroed_with_no_barrier) {
  threadgroup atomic_uint bins[8];
  if (t < 8) STORE(&bins[t], 0);
  ADD(&bins[t % 8], 1);  // @ race
}
KERNEL(bins_merged_with_no_barrier) {
  threadgroup atomic_uint bins[8];
  if (t < 8) STORE(&bins[t], 0);
  BARRIER;
  ADD(&bins[t % 8], 1);
  if (t < 8) ADD(&c[t], LOAD(&bins[t]));  // @ race
}
KERNEL(last_group_with_no_fence) {
  if (t != 0) return;
  y[g] = x[i];
  if (ADD(c, 1) == 1) y[2] = y[0] + y[1];  // @ race
}
KERNEL(handover_through_another_variable) {
  if (i == 0) { y[0] = 1; FENCE; STORE(c, 1); }
  if (i == 64 && LOAD(c + 1) == 0) { FENCE; y[1] = y[0]; }  // @ race
}
KERNEL(flag_raised_before_the_data) {
  if (i == 0) { FENCE; STORE(c, 1); y[0] = 1; }
  if (i == 64 && LOAD(c) == 1) { FENCE; y[1] = y[0]; }  // @ race
}
KERNEL(one_thread_publishes_for_others_with_no_barrier) {
  if (g == 0) y[t] = x[i];
  if (i == 63) { FENCE; STORE(c, 1); }
  if (i == 64 && LOAD(c) == 1) { FENCE; y[64] = y[0]; }  // @ race
}
KERNEL(fence_of_too_small_a_scope) {
  if (i == 0) {
    y[0] = 1;
    atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst, thread_scope_threadgroup);
    STORE(c, 1);
  }
  if (i == 64 && LOAD(c) == 1) { FENCE; y[1] = y[0]; }  // @ race
}
KERNEL(a_lock_for_each_group) {
  if (t != 0) return;
  while (atomic_exchange_explicit(c + g, 1, RELAXED) != 0) {}
  FENCE;
  y[0] += 1;  // @ race
  FENCE;
  STORE(c + g, 0);
}
KERNEL(waits_for_a_later_group) {
  if (i == 64) STORE(c, 1);
  if (i == 0) while (LOAD(c) == 0) {}  // @ timeout
}
