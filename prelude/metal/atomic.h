// <metal_atomic>. Compare-exchange compares bits and never fails spuriously.
// Each operation is relaxed, and a stronger order adds fences around it.

namespace metal {

template <class T>
struct atomic {
  using __element = T;
  T __value;
};
template <class T>
using _atomic = atomic<T>;

using atomic_bool = atomic<bool>;
using atomic_int = atomic<int>;
using atomic_uint = atomic<uint>;
using atomic_long = atomic<long>;
using atomic_ulong = atomic<ulong>;
using atomic_float = atomic<float>;

}  // namespace metal

namespace __ml {

template <class T>
struct Cell {
  using Bits = unsigned_of_size<sizeof(T)>;
  static constexpr int relaxed = metal::memory_order_relaxed;

  // Not volatile, which would keep LLVM from finding the address space.
  T* address;

  T load() const {
    return as_type<T>(__atomic_load_n((Bits*)address, relaxed));
  }
  void store(T value) const {
    __atomic_store_n((Bits*)address, as_type<Bits>(value), relaxed);
  }
  T exchange(T value) const {
    return as_type<T>(
        __atomic_exchange_n((Bits*)address, as_type<Bits>(value), relaxed));
  }
  bool compare_exchange(T* expected, T desired) const {
    Bits seen = as_type<Bits>(*expected);
    const bool is_done = __atomic_compare_exchange_n(
        (Bits*)address, &seen, as_type<Bits>(desired), false, relaxed, relaxed);
    *expected = as_type<T>(seen);
    return is_done;
  }

#define ML_CELL_UPDATE(name) \
  T name(T value) const { return __atomic_##name(address, value, relaxed); }
  ML_CELL_UPDATE(fetch_add)
  ML_CELL_UPDATE(fetch_and)
  ML_CELL_UPDATE(fetch_or)
  ML_CELL_UPDATE(fetch_xor)
  ML_CELL_UPDATE(fetch_min)
  ML_CELL_UPDATE(fetch_max)

  /// GPUs add floats in one instruction, but have none to subtract them.
  T fetch_sub(T value) const {
    if constexpr (__is_integral(T)) {
      return __atomic_fetch_sub(address, value, relaxed);
    } else {
      return fetch_add(-value);
    }
  }
};

/// `A` is an atomic<T> in any address space.
template <class A>
Cell<typename A::__element> cell_of(A* object) {
  return {(typename A::__element*)&object->__value};
}

/// Fences an operation on both sides, unless it is relaxed.
struct Ordering {
  metal::memory_order order;

  explicit Ordering(metal::memory_order wanted) : order(wanted) {
    fence(order, metal::thread_scope_device);
  }
  ~Ordering() { fence(order, metal::thread_scope_device); }
};

}  // namespace __ml

#define ML_IF_WRITABLE(A) __ml::if_t<!__is_const(A), typename A::__element>

// Trailing flags and scopes only narrow what must be ordered, so they are
// ignored.
#define ML_ATOMIC_UPDATE(name, operation)                                   \
  template <class A, class U, class... Scope, class T = ML_IF_WRITABLE(A)>  \
  auto atomic_##name##_explicit(A* object, U operand, memory_order order,   \
                                Scope...) {                                 \
    const __ml::Ordering ordering(order);                                   \
    return __ml::cell_of(object).operation(T(operand));                     \
  }                                                                         \
  template <class A, class U, class = ML_IF_WRITABLE(A)>                    \
  auto atomic_##name(A* object, U operand) {                                \
    return atomic_##name##_explicit(object, operand, memory_order_seq_cst); \
  }

#define ML_COMPARE_EXCHANGE(name)                                           \
  template <class A, class... Scope>                                        \
  bool name##_explicit(A* object, typename A::__element* expected,          \
                       ML_IF_WRITABLE(A) desired, memory_order success,     \
                       memory_order failure, Scope...) {                    \
    const __ml::Ordering ordering(success > failure ? success : failure);   \
    return __ml::cell_of(object).compare_exchange(expected, desired);       \
  }                                                                         \
  template <class A>                                                        \
  bool name(A* object, typename A::__element* expected,                     \
            ML_IF_WRITABLE(A) desired) {                                    \
    return name##_explicit(object, expected, desired, memory_order_seq_cst, \
                           memory_order_seq_cst);                           \
  }

namespace metal {

template <class A, class... Scope>
typename A::__element atomic_load_explicit(A* object, memory_order order,
                                           Scope...) {
  const __ml::Ordering ordering(order);
  return __ml::cell_of(object).load();
}
template <class A>
typename A::__element atomic_load(A* object) {
  return atomic_load_explicit(object, memory_order_seq_cst);
}

ML_ATOMIC_UPDATE(store, store)
ML_ATOMIC_UPDATE(exchange, exchange)
ML_ATOMIC_UPDATE(fetch_add, fetch_add)
ML_ATOMIC_UPDATE(fetch_sub, fetch_sub)
ML_ATOMIC_UPDATE(fetch_and, fetch_and)
ML_ATOMIC_UPDATE(fetch_or, fetch_or)
ML_ATOMIC_UPDATE(fetch_xor, fetch_xor)
ML_ATOMIC_UPDATE(fetch_min, fetch_min)
ML_ATOMIC_UPDATE(fetch_max, fetch_max)
ML_ATOMIC_UPDATE(min, fetch_min)
ML_ATOMIC_UPDATE(max, fetch_max)
ML_COMPARE_EXCHANGE(atomic_compare_exchange_weak)
ML_COMPARE_EXCHANGE(atomic_compare_exchange_strong)

inline void atomic_thread_fence(mem_flags, memory_order order,
                                thread_scope scope = thread_scope_device) {
  __ml::fence(order, scope);
}

}  // namespace metal
