// `__rt` for a kernel that is being checked (../README.md). The host does the
// work, and switches between the threads.
#pragma once

#define ML_FORCED __attribute__((always_inline))

namespace __rt {

ML_HOOK inline Hooks& running() { return __metalloid_hooks; }
ML_HOOK inline unsigned lane() { return __metalloid_hooks.lane->index % 32; }

ML_HOOK inline void report(Event event, u64 a, u64 b, const char* text) {
  __metalloid_hooks.event(event, a, b, text, ML_CALLER);
}

ML_HOOK inline void threadgroup_barrier(int flags) {
  __metalloid_hooks.barrier(flags, ML_CALLER);
}

ML_HOOK inline void simdgroup_barrier(int flags) {
  __metalloid_hooks.collective(nullptr, nullptr, flags, ML_CALLER);
}

ML_HOOK inline void simd_collective(void* mine, Combine combine) {
  __metalloid_hooks.collective(mine, combine, ~0, ML_CALLER);
}

template <class T>
struct ElementOf {
  using type = T;
};
template <class T, unsigned long N>
struct ElementOf<T[N]> : ElementOf<T> {};

template <class T>
constexpr Variable variable_of(const char* name) {
  using E = typename ElementOf<T>::type;
  if constexpr (requires { E::__width; }) {
    return {name, sizeof(T), sizeof(E), E::__width == 3};
  } else {
    return {name, sizeof(T), sizeof(E),
            (__is_class(E) || __is_union(E)) && sizeof(E) > 2};
  }
}

template <class T, class Tag>
struct ThreadgroupKey {
  static inline u32 number = ++__metalloid_hooks.threadgroup_variables;
};

template <class T, class Tag>
ML_HOOK void* threadgroup_address(const char* name) {
  return __metalloid_hooks.threadgroup_variable(&ThreadgroupKey<T, Tag>::number,
                                                variable_of<T>(name));
}

template <class T, class Tag>
ML_FORCED inline T& threadgroup_variable(const char* name) {
  return *static_cast<T*>(threadgroup_address<T, Tag>(name));
}

template <class T>
ML_HOOK void declare_private(const volatile void* address, const char* name) {
  __metalloid_hooks.private_variable(const_cast<void*>(address),
                                     variable_of<T>(name));
}

// Follows the declaration of a variable that has no initialiser.
template <class T>
ML_FORCED constexpr void declared(T& variable, const char* name) {
  using E = typename ElementOf<T>::type;
  // Clang 14 holds that a vector's constructor from parts makes it non-trivial.
  constexpr bool is_trivial =
      __is_trivial(E) ||
      (__is_trivially_constructible(E) && __is_trivially_copyable(E));
  if constexpr (is_trivial && (!__is_class(E) || sizeof(E) == 2 ||
                               requires { E::__width; })) {
    if (!__builtin_is_constant_evaluated()) {
      declare_private<T>(__builtin_addressof(variable), name);
    }
  }
}

// Goes before a `return` with no value.
ML_FORCED constexpr void returning() {
  if (!__builtin_is_constant_evaluated()) {
    report(Event::early_return, 0, 0, "");
  }
}

ML_FORCED constexpr void note_division(bool is_by_zero, bool overflows) {
  if (!__builtin_is_constant_evaluated() && (is_by_zero || overflows)) {
    report(Event::zero_divisor, overflows, 0, "");
  }
}

ML_FORCED constexpr void note_conversion(bool is_out_of_range, float value) {
  if (!__builtin_is_constant_evaluated() && is_out_of_range) {
    report(Event::bad_conversion, __builtin_bit_cast(u32, value), 1, "");
  }
}

ML_FORCED inline void act_for_lane(unsigned lane) {
  report(Event::act_for_lane, lane, 0, "");
}

template <class T>
ML_HOOK void fill_from_inactive_lane(T* value, unsigned source) {
  __metalloid_hooks.inactive_lane(value, sizeof(T), source);
}

template <class T>
ML_FORCED inline T inactive_lane_value(unsigned source) {
  T value;
  fill_from_inactive_lane(&value, source);
  return value;
}

}  // namespace __rt
