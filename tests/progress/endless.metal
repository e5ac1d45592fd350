// Each of these goes on for ever, unless `n` is 0.
using namespace metal;
// clang-format off
#define ENDLESS(name, ...)                                  \
  kernel void name(device float* y, constant uint& n,       \
                   uint i [[thread_position_in_grid]]) {    \
    if (n != 0) { __VA_ARGS__ }                             \
    y[i] = 1;                                               \
  }

ENDLESS(empty, while (true) {})
ENDLESS(unused_counter, for (uint j = n - 1; j >= 0; j--) {})
ENDLESS(sum, float s = 0; for (uint j = n - 1; j >= 0; j--) s += y[j % n]; y[i] = s;)
ENDLESS(one_thread, while (i == 200) {})
ENDLESS(barriers, for (;;) threadgroup_barrier(mem_flags::mem_threadgroup);)
ENDLESS(after_a_barrier, threadgroup_barrier(mem_flags::mem_threadgroup); for (;;) {})
ENDLESS(simd_sums, for (float s = 1; s > 0;) s = simd_max(s);)
ENDLESS(fills, uint big[30000];
        for (uint j = 0;; ++j) {
          __builtin_memset(big, j, sizeof(big));
          if (big[j % n] == 5) break;
        })
ENDLESS(counted_spin, while (((volatile device float*)y)[0] >= 0) y[1] += 1;)
