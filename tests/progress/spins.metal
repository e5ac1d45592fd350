// Threads and groups that wait for each other.
using namespace metal;
// clang-format off
constant auto relaxed = memory_order_relaxed;

[[clang::noinline]] void await(device atomic_uint* counter, uint count) {
  while (atomic_load_explicit(counter, relaxed) < count) {}
}

// Each round, every group takes the value of the next.
kernel void grid_barrier(device atomic_uint* arrived, device uint* values,
                         constant uint& rounds,
                         uint g [[threadgroup_position_in_grid]],
                         uint n [[threadgroups_per_grid]],
                         uint t [[thread_index_in_threadgroup]]) {
  threadgroup uint taken;
  for (uint step = 0; step < 2 * rounds; ++step) {
    if (t == 0) {
      volatile device uint* shared = values;
      if (step % 2 == 0) taken = shared[(g + 1) % n];
      else shared[g] = taken;
      atomic_fetch_add(arrived, 1);
      await(arrived, n * (step + 1));
      atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst);
    }
    threadgroup_barrier(mem_flags::mem_device);
  }
}

// A scan by decoupled look-back. Bit 30 marks a group's own sum, and bit 31 a
// sum of all so far. Groups count from `last` down, if that is not 0.
kernel void look_back(device atomic_uint* status, device uint* y,
                      device const uint* x, constant uint& last,
                      uint place [[threadgroup_position_in_grid]],
                      uint t [[thread_index_in_threadgroup]]) {
  threadgroup uint seen;
  const uint g = last == 0 ? place : last - place;
  const uint own = x[g * 32 + t], total = simd_sum(own);
  if (t == 0) atomic_store_explicit(status + g, total | 1u << 30, relaxed);
  uint before = 0;
  for (int earlier = int(g) - 1; earlier >= 0;) {
    if (t == 0) seen = atomic_load_explicit(status + earlier, relaxed);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    const uint word = seen;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (word >> 30 == 0) continue;
    before += word & 0x3fffffff;
    earlier = word >> 31 ? -1 : earlier - 1;
  }
  if (t == 0) atomic_store_explicit(status + g, (before + total) | 1u << 31, relaxed);
  y[g * 32 + t] = before + simd_prefix_inclusive_sum(own);
}

// In these, thread 0 goes last, and each thread appends its number.
#define IN_REVERSE(name, type, start, wait, pass)                        \
  kernel void name(device uint* order,                                   \
                   uint t [[thread_index_in_threadgroup]],               \
                   uint n [[threads_per_threadgroup]]) {                 \
    threadgroup type turn;                                               \
    const uint mine = n - 1 - t;                                         \
    if (t == 0) start;                                                   \
    threadgroup_barrier(mem_flags::mem_threadgroup);                     \
    wait;                                                                \
    order[mine] = t;                                                     \
    pass;                                                                \
  }
#define ATOMICALLY(name, wait)                                           \
  IN_REVERSE(name, atomic_uint, atomic_store(&turn, 0), wait,            \
             atomic_store(&turn, mine + 1))

ATOMICALLY(by_load, while (atomic_load_explicit(&turn, relaxed) != mine) {})
ATOMICALLY(by_adding_zero, while (atomic_fetch_add(&turn, 0) != mine) {})
ATOMICALLY(by_exchange, uint seen;
           do seen = mine;
           while (!atomic_compare_exchange_weak(&turn, &seen, ~0u)))
ATOMICALLY(by_flag, bool is_mine = false; while (!is_mine) {
  if (atomic_load(&turn) == mine) is_mine = true;
})
ATOMICALLY(by_counted_tries, uint tries = 0;
           while (atomic_load(&turn) != mine) if (++tries == 1u << 20) return)
IN_REVERSE(by_volatile, volatile uint, turn = 0, while (turn != mine) {},
           turn = mine + 1)
IN_REVERSE(by_plain_load, uint, turn = 0, while (turn != mine) {},
           turn = mine + 1)

// No barrier, and nothing that tells groups apart.
kernel void relay(device atomic_uint* turn, device uint* order,
                  uint i [[thread_position_in_grid]],
                  uint n [[threads_per_grid]]) {
  while (atomic_load(turn) != n - 1 - i) {}
  order[n - 1 - i] = i;
  atomic_store(turn, n - i);
}

// Lanes of one SIMD group contend for a lock on threadgroup memory.
kernel void locked_sums(device uint* y, uint g [[threadgroup_position_in_grid]],
                        uint t [[thread_index_in_threadgroup]]) {
  threadgroup atomic_uint lock;
  threadgroup uint sums[2];
  if (t == 0) atomic_store(&lock, 0), sums[0] = sums[1] = 0;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  while (atomic_exchange(&lock, 1) != 0) {}
  sums[0] += t;
  if (t % 2) sums[1] += sums[0] != 0;
  atomic_store(&lock, 0);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (t < 2) y[2 * g + t] = sums[t];
}

kernel void await_flag(device atomic_uint* flag, device uint* spins,
                       uint i [[thread_position_in_grid]]) {
  uint count = 0;
  while (atomic_load(flag) == 0) ++count;
  spins[i] = count;
}
