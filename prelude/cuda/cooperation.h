// Barriers, threadgroup memory and active lanes. See ../README.md.
#pragma once

extern __shared__ __align__(16) unsigned char __metalloid_host_sized[];

namespace __rt {

__forceinline__ void threadgroup_barrier(int) { __syncthreads(); }
// CUDA's own __activemask() is only the lanes that happen to run together. The
// lanes that control flow makes active are kept in a register instead, which
// PTX lets inlined code share without passing it.
__forceinline__ unsigned active_lanes() {
  unsigned lanes;
  asm volatile("mov.b32 %0, metalloid_active;" : "=r"(lanes));
  return lanes;
}

__forceinline__ void set_active_lanes(unsigned lanes) {
  asm volatile("mov.b32 metalloid_active, %0;" : : "r"(lanes));
}

// Every thread of the block calls it first.
__forceinline__ bool start_lanes(bool is_wanted) {
  if (uses_simd) {
    asm volatile(".reg .b32 metalloid_active;");
    set_active_lanes(__ballot_sync(~0u, is_wanted));
  }
  return is_wanted;
}

__forceinline__ void simdgroup_barrier(int) { __syncwarp(active_lanes()); }

// Apple's barriers count SIMD groups, and CUDA's wait for every lane. So lanes
// that pass a branch by stand by after it, and join each barrier inside it.
// Unlike __syncthreads(), barrier.sync may be reached at different places.
__forceinline__ bool join_barrier(bool is_wanted) {
  const bool is_called = __any_sync(active_lanes(), is_wanted);
  if (is_called) {
    asm volatile("barrier.sync 0;" : : : "memory");
  }
  return is_called;
}

__forceinline__ void barrier_in_branch() { join_barrier(true); }

__forceinline__ void stand_by() {
  while (join_barrier(false)) {
  }
}

__forceinline__ unsigned lane() {
  if (has_matrix_lanes) {
    // The block is flat. Unlike an asm, this is known to be the same each time.
    return msl_lane(threadIdx.x % 32);
  }
  unsigned index;
  asm("mov.u32 %0, %%laneid;" : "=r"(index));
  __builtin_assume(index < 32);
  return index;
}

template <class T, class Tag>
__forceinline__ T& threadgroup_variable(const char*) {
  // Kernels read arrays of scalars through vector pointers.
  constexpr u64 alignment =
      sizeof(T) >= 16 && alignof(T) < 16 ? 16 : alignof(T);
  __shared__ __align__(alignment) unsigned char bytes[sizeof(T)];
  return *reinterpret_cast<T*>(bytes);
}

#define FLOW_STEP __forceinline__ constexpr

class Flow {
 public:
  FLOW_STEP explicit Flow(Exit exit) : exit_(exit) {
    if (!__builtin_is_constant_evaluated()) {
      entered_ = active_lanes();
    }
  }

  FLOW_STEP ~Flow() {
    if (__builtin_is_constant_evaluated()) {
      return;
    }
    if (has_failed_test_) {
      keep_alike(active_lanes(), false);
    }
    if (exit_ == Exit::all_arrive) {
      set_active_lanes(entered_);
    } else if (exit_ == Exit::some_jump) {
      keep_alike(entered_, has_arrived_);
    } else if (has_arrived_) {
      keep_alike(active_lanes(), true);
    }
  }

  FLOW_STEP bool branch(bool condition) {
    if (!__builtin_is_constant_evaluated()) {
      keep_alike(active_lanes(), condition);
    }
    return condition;
  }

  // A vote in a loop's test would keep it from being unrolled. So the lanes
  // that stay vote as their turn starts, and the others as the loop ends.
  FLOW_STEP bool stay(bool condition) {
    has_failed_test_ = !condition;
    return condition;
  }

  FLOW_STEP void arrive() { has_arrived_ = true; }

 private:
  __forceinline__ static void keep_alike(unsigned lanes, bool mine) {
    const unsigned yes = __ballot_sync(lanes, mine);
    set_active_lanes(mine ? yes : lanes & ~yes);
  }

  Exit exit_;
  unsigned entered_ = 0;
  bool has_arrived_ = false;
  bool has_failed_test_ = false;
};

struct Turn : Flow {
  FLOW_STEP Turn(Flow& loop, Exit exit) : Flow((loop.branch(true), exit)) {}
  FLOW_STEP ~Turn() {}
};

#undef FLOW_STEP

}  // namespace __rt
