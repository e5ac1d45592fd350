// Barriers, threadgroup memory and active lanes. See ../README.md.
#pragma once

extern __shared__ __align__(16) unsigned char __metalloid_host_sized[];

namespace __rt {

__forceinline__ void threadgroup_barrier(int) { __syncthreads(); }
__forceinline__ void simdgroup_barrier(int) { __syncwarp(__activemask()); }

__forceinline__ unsigned lane() {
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

struct Flow {
  constexpr Flow() {}
};

struct Turn {
  constexpr explicit Turn(Flow&) {}
};

// Emits no instruction, but two arms no longer begin or end alike.
template <int number>
__forceinline__ void mark_arm() {
  asm volatile("// arm %0" : : "n"(number));
}

template <int number>
constexpr void enter_case(Flow&) {
  if (!__builtin_is_constant_evaluated()) {
    mark_arm<number>();
  }
}

template <int number>
struct Arm {
  constexpr explicit Arm(Flow& flow) { enter_case<number>(flow); }
  constexpr ~Arm() {
    if (!__builtin_is_constant_evaluated()) {
      mark_arm<number>();
    }
  }
};

class Rejoin {
 public:
  constexpr Rejoin() {
    if (!__builtin_is_constant_evaluated()) {
      mask_ = __activemask();
    }
  }
  constexpr ~Rejoin() {
    if (!__builtin_is_constant_evaluated()) {
      __syncwarp(mask_);
    }
  }

 private:
  unsigned mask_ = 0;
};

}  // namespace __rt
