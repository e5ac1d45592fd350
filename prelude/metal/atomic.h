// <metal_atomic>. Compare-exchange compares bits and never fails spuriously.

namespace metal {

template <class T>
struct atomic {
  using __atomic_element = T;
  T __value;
};
template <class T>
using _atomic = atomic<T>;

using atomic_bool = atomic<bool>;
using atomic_int = atomic<int>;
using atomic_uint = atomic<unsigned>;
using atomic_long = atomic<long>;
using atomic_ulong = atomic<unsigned long>;
using atomic_float = atomic<float>;

}  // namespace metal

namespace __ml {

/// Relaxed operations on one value in device or threadgroup memory.
template <class T>
struct shared_cell {
  using Bits = unsigned_of_size<sizeof(T)>;

  T* address;

  ML_INLINE explicit shared_cell(const volatile metal::atomic<T>* object)
      : address(const_cast<T*>(&object->__value)) {}

#ifdef __METALLOID_CUDA__
  // The types that CUDA's functions take.
  using Word = choose_t<sizeof(T) == 8, unsigned long long, unsigned>;
  using Ordered =
      choose_t<sizeof(T) == 8, choose_t<same<T, long>, long long, Word>, T>;

  T load() const { return *static_cast<volatile T*>(address); }
  void store(T value) const { *static_cast<volatile T*>(address) = value; }

  bool compare_exchange(T& expected, T desired) const {
    const Word before = __builtin_bit_cast(Bits, expected);
    const Word after = __builtin_bit_cast(Bits, desired);
    Word found;
    if constexpr (sizeof(T) >= 4) {
      found = ::atomicCAS(reinterpret_cast<Word*>(address), before, after);
    } else {
      const unsigned offset = reinterpret_cast<unsigned long>(address) % 4;
      Word* const word =
          reinterpret_cast<Word*>(reinterpret_cast<char*>(address) - offset);
      Word seen = *static_cast<volatile Word*>(word);
      while ((found = Bits(seen >> offset * 8)) == before) {
        const Word old = seen;
        seen = ::atomicCAS(word, old, old ^ (before ^ after) << offset * 8);
        if (seen == old) {
          break;
        }
      }
    }
    expected = __builtin_bit_cast(T, Bits(found));
    return found == before;
  }

  T exchange(T value) const {
    if constexpr (sizeof(T) >= 4) {
      return __builtin_bit_cast(T,
                                ::atomicExch(reinterpret_cast<Word*>(address),
                                             __builtin_bit_cast(Word, value)));
    } else {
      return update([value](T) { return value; });
    }
  }
  T fetch_add(T value) const {
    using Sum = choose_t<same<T, float>, float, Word>;
    static_assert(sizeof(Sum) == sizeof(T));
    return T(::atomicAdd(reinterpret_cast<Sum*>(address), Sum(value)));
  }

#define ML_BITWISE_UPDATE(name, cuda)                                \
  T name(T value) const {                                            \
    static_assert(Integer<T> && sizeof(T) >= 4);                     \
    return T(::cuda(reinterpret_cast<Word*>(address), Word(value))); \
  }
#define ML_EXTREME_UPDATE(name, cuda, beats)                                 \
  T name(T value) const {                                                    \
    if constexpr (Integer<T>) {                                              \
      return T(::cuda(reinterpret_cast<Ordered*>(address), Ordered(value))); \
    } else {                                                                 \
      return update([value](T old) {                                         \
        return value beats old || old != old ? value : old;                  \
      });                                                                    \
    }                                                                        \
  }
#else
  static constexpr int relaxed = metal::memory_order_relaxed;

  ML_INLINE Bits* bits() const { return reinterpret_cast<Bits*>(address); }
  ML_INLINE T load() const {
    return __builtin_bit_cast(T, __atomic_load_n(bits(), relaxed));
  }
  ML_INLINE void store(T value) const {
    __atomic_store_n(bits(), __builtin_bit_cast(Bits, value), relaxed);
  }
  ML_INLINE bool compare_exchange(T& expected, T desired) const {
    return __atomic_compare_exchange(address, &expected, &desired, false,
                                     relaxed, relaxed);
  }
  ML_INLINE T exchange(T value) const {
    return __builtin_bit_cast(
        T,
        __atomic_exchange_n(bits(), __builtin_bit_cast(Bits, value), relaxed));
  }
  ML_INLINE T fetch_add(T value) const {
    if constexpr (Integer<T>) {
      return __atomic_fetch_add(address, value, relaxed);
    } else {
      return update([value](T old) { return old + value; });
    }
  }

#define ML_BITWISE_UPDATE(name, cuda)                \
  ML_INLINE T name(T value) const {                  \
    return __atomic_##name(address, value, relaxed); \
  }
#define ML_EXTREME_UPDATE(name, cuda, beats)                                   \
  ML_INLINE T name(T value) const {                                            \
    T old = load();                                                            \
    while ((value beats old || old != old) && !compare_exchange(old, value)) { \
    }                                                                          \
    return old;                                                                \
  }
#endif

  ML_BITWISE_UPDATE(fetch_and, atomicAnd)
  ML_BITWISE_UPDATE(fetch_or, atomicOr)
  ML_BITWISE_UPDATE(fetch_xor, atomicXor)
  ML_EXTREME_UPDATE(fetch_min, atomicMin, <)
  ML_EXTREME_UPDATE(fetch_max, atomicMax, >)

  ML_INLINE T fetch_sub(T value) const {
    if constexpr (Integer<T>) {
      return fetch_add(T(0 - Bits(value)));
    } else {
      return fetch_add(-value);
    }
  }

  template <class F>
  ML_INLINE T update(F next) const {
    T old = load();
    while (!compare_exchange(old, next(old))) {
    }
    return old;
  }
};

/// As a scope, it says that no other thread of the host can reach the value.
struct Unshared {};

template <class T>
struct unshared_cell {
  using Bits = unsigned_of_size<sizeof(T)>;
  using Sum = choose_t<Integer<T>, Bits, T>;

  T& cell;

  ML_INLINE explicit unshared_cell(const volatile metal::atomic<T>* object)
      : cell(const_cast<T&>(object->__value)) {}

  ML_INLINE T load() const { return cell; }
  ML_INLINE void store(T value) const { cell = value; }
  ML_INLINE T exchange(T value) const {
    const T old = cell;
    cell = value;
    return old;
  }
  ML_INLINE bool compare_exchange(T& expected, T desired) const {
    const bool is_same =
        __builtin_bit_cast(Bits, cell) == __builtin_bit_cast(Bits, expected);
    expected = exchange(is_same ? desired : cell);
    return is_same;
  }
  ML_INLINE T fetch_add(T value) const {
    return exchange(Sum(cell) + Sum(value));
  }
  ML_INLINE T fetch_sub(T value) const {
    return exchange(Sum(cell) - Sum(value));
  }
  ML_INLINE T fetch_and(T value) const { return exchange(cell & value); }
  ML_INLINE T fetch_or(T value) const { return exchange(cell | value); }
  ML_INLINE T fetch_xor(T value) const { return exchange(cell ^ value); }
  ML_INLINE T fetch_min(T value) const {
    return exchange(value < cell || cell != cell ? value : cell);
  }
  ML_INLINE T fetch_max(T value) const {
    return exchange(value > cell || cell != cell ? value : cell);
  }
};

#ifdef __METALLOID_CPU__
template <class T, class... Scope>
using cell_t =
    choose_t<one_of<Unshared, Scope...>, unshared_cell<T>, shared_cell<T>>;
#else
template <class T, class... Scope>
using cell_t = shared_cell<T>;
#endif

/// Fences an operation on both sides, unless it is relaxed.
struct Ordering {
  metal::memory_order order;

  ML_INLINE explicit Ordering(metal::memory_order wanted) : order(wanted) {
    fence(order, metal::thread_scope_device);
  }
  ML_INLINE ~Ordering() { fence(order, metal::thread_scope_device); }
};

}  // namespace __ml

// Trailing flags and scopes only narrow what must be ordered, so they are
// ignored.
#define ML_ATOMIC_UPDATE(name, operation)                                    \
  template <class T, class U, class... Scope>                                \
  ML_INLINE auto atomic_##name##_explicit(                                   \
      volatile atomic<T>* object, U operand, memory_order order, Scope...) { \
    const __ml::Ordering ordering(order);                                    \
    return __ml::cell_t<T, Scope...>(object).operation(                      \
        __ml::convert<T>(operand));                                          \
  }                                                                          \
  template <class T, class U>                                                \
  ML_INLINE auto atomic_##name(volatile atomic<T>* object, U operand) {      \
    return atomic_##name##_explicit(object, operand, memory_order_seq_cst);  \
  }

#define ML_COMPARE_EXCHANGE(name)                                           \
  template <class T, class... Scope>                                        \
  ML_INLINE bool name##_explicit(                                           \
      volatile atomic<T>* object, T* expected, __ml::bare_t<T> desired,     \
      memory_order success, memory_order failure, Scope...) {               \
    const __ml::Ordering ordering(success > failure ? success : failure);   \
    return __ml::cell_t<T, Scope...>(object).compare_exchange(*expected,    \
                                                              desired);     \
  }                                                                         \
  template <class T>                                                        \
  ML_INLINE bool name(volatile atomic<T>* object, T* expected,              \
                      __ml::bare_t<T> desired) {                            \
    return name##_explicit(object, expected, desired, memory_order_seq_cst, \
                           memory_order_seq_cst);                           \
  }

namespace metal {

template <class T, class... Scope>
ML_INLINE T atomic_load_explicit(const volatile atomic<T>* object,
                                 memory_order order, Scope...) {
  const __ml::Ordering ordering(order);
  return __ml::cell_t<T, Scope...>(object).load();
}
template <class T>
ML_INLINE T atomic_load(const volatile atomic<T>* object) {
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

ML_INLINE void atomic_thread_fence(mem_flags, memory_order order,
                                   thread_scope scope = thread_scope_device) {
  __ml::fence(order, scope);
}

}  // namespace metal
