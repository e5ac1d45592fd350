// What an entry point asks about a kernel's parameters.

namespace __ml {

/// The value of metalloid::DType for a scalar, or -1.
template <class T>
constexpr int dtype_code() {
  if constexpr (same<T, bool>) {
    return 0;
  } else if constexpr (Integer<T>) {
    const int size_rank = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return 1 + 2 * size_rank + !(has_sign<T> || same<T, char>);
  } else if constexpr (Narrow<T>) {
    return T::__format::dtype;
  } else {
    return same<T, float> ? 11 : same<T, double> ? 12 : -1;
  }
}

template <class T>
concept Atomic = requires { typename T::__atomic_element; };

template <class T>
struct element_traits {
  static constexpr int dtype = dtype_code<element_t<T>>();
  static constexpr int components = width_of<T>;
};
template <class T>
concept Qualified = differs<T, bare_t<T>>;
template <Qualified T>
struct element_traits<T> : element_traits<bare_t<T>> {};
template <class T>
concept BareAtomic = Atomic<T> && !Qualified<T>;
template <BareAtomic T>
struct element_traits<T> : element_traits<typename T::__atomic_element> {};

/// A thread built-in, in the type that the kernel declared for it.
template <class T>
ML_CONSTEXPR bare_t<T> make_built_in(unsigned long x, unsigned long y,
                                     unsigned long z) {
  using Value = bare_t<T>;
  if constexpr (Vector<Value>) {
    Value value{};
    value.x = element_t<Value>(x);
    value.y = element_t<Value>(y);
    if constexpr (width_of<Value> > 2) {
      value.z = element_t<Value>(z);
    }
    return value;
  } else {
    return Value(x);
  }
}

}  // namespace __ml
