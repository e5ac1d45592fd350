// Runs a kernel whose threads wait for each other, each as a fiber. Within a
// batch, a lane that stops passes straight to the next.
#pragma once

namespace __rt {

struct Running {
  Lane* lane;
  const Work* work;
};

// In a shared library, finding a thread-local variable is a call. Declared
// const, it is made once in a function and not at every switch.
__attribute__((const, noinline)) inline Running& running() {
  static __thread Running state;
  return state;
}

__attribute__((always_inline)) inline void pass_on(Lane* lane) {
#ifdef __RT_HAS_NO_FIBERS
  // A wait that is left in such a kernel stops its compile.
  void wait_without_fibers() __attribute__((error("a wait was not split")));
  wait_without_fibers();
#endif
  Running& now = running();
  Lane* next = lane->next;
  if (__builtin_expect(next == nullptr, false)) {
    next = now.work->team->next_batch(now.work->team);
  }
  // Each stack is on a page of its own. The lanes ahead are next in memory.
  __builtin_prefetch(next[lookahead].stack);
  __builtin_prefetch(static_cast<char*>(next[lookahead].stack) + 64);
  now.lane = next;
  switch_fiber(lane, next);
}

inline unsigned lane() { return running().lane->index % 32; }

__attribute__((always_inline)) inline void threadgroup_barrier(int) {
  pass_on(running().lane);
}

__attribute__((always_inline)) inline void simd_collective(void* mine,
                                                           Combine combine) {
  Lane* lane = running().lane;
  SimdGroup& simd = *lane->simd;
  const u32 index = lane->index % 32;
  simd.keys[index] = lane->link->hash() ^ u64(combine);
  simd.operands[index] = mine;
  simd.combines[index] = combine;
  simd.waiting |= 1u << index;
  pass_on(lane);
}

inline void simdgroup_barrier(int) { simd_collective(nullptr, nullptr); }

// A lane that ends is resumed as the same lane of a later group. The frame
// is abandoned in the end, which a sanitizer in the host could not follow.
template <void (*body)(void* const* arguments, const Place& place)>
[[noreturn]] __attribute__((no_sanitize("address", "thread"))) void
lane_main() {
  Lane* lane = running().lane;
  const Work& work = *running().work;
  for (;;) {
    const GroupPlace& group = work.team->group;
    const SmallTriple local = lane->local;
    Link root = {};
    lane->link = &root;
    body(work.arguments,
         Place{{group.origin.x + local.x, group.origin.y + local.y,
                group.origin.z + local.z},
               work.geometry.threads,
               group.position,
               work.geometry.groups,
               local,
               group.size,
               work.geometry.block_size,
               lane->index});
    lane->simd->live &= ~(1u << lane->index % 32);
    pass_on(lane);
  }
}

inline void run_fibers(const Work& work, void (*main)()) {
  Lane* first = work.team->first_batch(work.team, main);
  running() = {first, &work};
  switch_fiber(&work.team->home, first);
}

}  // namespace __rt
