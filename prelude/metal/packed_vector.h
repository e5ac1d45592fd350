// packed_vec<T, N>: a vector with its element's alignment and no padding. It is
// unpacked for arithmetic.

namespace __ml {

template <class... A>
using if_any_packed_t = if_t<(shape<bare_t<A>>::is_packed || ...)>;

#define ML_PACKED_UNARY(op)                      \
  template <class A, if_any_packed_t<A> = 0>     \
  friend constexpr auto operator op(A a)         \
      ->decltype(op instance<unpacked_t<A>>()) { \
    const unpacked_t<A> operand = a;             \
    return op operand;                           \
  }

#define ML_PACKED_BINARY(op)                                                 \
  template <class A, class B, if_any_packed_t<A, B> = 0>                     \
  friend constexpr auto operator op(A a, B b)                                \
      ->decltype(instance<unpacked_t<A>&>() op instance<unpacked_t<B>&>()) { \
    unpacked_t<A> left = a;                                                  \
    unpacked_t<B> right = b;                                                 \
    return left op right;                                                    \
  }

#define ML_PACKED_ARITHMETIC(op)                      \
  ML_PACKED_BINARY(op)                                \
  template <class A, class B, if_any_packed_t<A> = 0> \
  friend constexpr A& operator op## = (A & a, B b) {  \
    unpacked_t<bare_t<A>> left = a;                   \
    unpacked_t<B> right = b;                          \
    left op## = right;                                \
    a = bare_t<A>(left);                              \
    return a;                                         \
  }

#define ML_PACKED_STEP(op, step)                      \
  template <class A, if_any_packed_t<A> = 0>          \
  friend constexpr A& operator op(A& a) {             \
    return a step 1;                                  \
  }                                                   \
  template <class A, if_any_packed_t<A> = 0>          \
  friend constexpr bare_t<A> operator op(A& a, int) { \
    const bare_t<A> old = a;                          \
    a step 1;                                         \
    return old;                                       \
  }

/// As friends, these are seen only where an operand is a packed vector.
struct packed_operators {
  ML_PACKED_UNARY(+)
  ML_PACKED_UNARY(-)
  ML_PACKED_UNARY(~)
  ML_PACKED_UNARY(!)
  ML_PACKED_ARITHMETIC(+)
  ML_PACKED_ARITHMETIC(-)
  ML_PACKED_ARITHMETIC(*)
  ML_PACKED_ARITHMETIC(/)
  ML_PACKED_ARITHMETIC(%)
  ML_PACKED_ARITHMETIC(&)
  ML_PACKED_ARITHMETIC(|)
  ML_PACKED_ARITHMETIC(^)
  ML_PACKED_ARITHMETIC(<<)
  ML_PACKED_ARITHMETIC(>>)
  ML_PACKED_BINARY(==)
  ML_PACKED_BINARY(!=)
  ML_PACKED_BINARY(<)
  ML_PACKED_BINARY(<=)
  ML_PACKED_BINARY(>)
  ML_PACKED_BINARY(>=)
  ML_PACKED_BINARY(&&)
  ML_PACKED_BINARY(||)
  ML_PACKED_STEP(++, +=)
  ML_PACKED_STEP(--, -=)
};

template <class T, int N>
struct components {
  T __all[N];
};
// clang-format off
template <class T>
struct components<T, 2> {
  union { T x, r; };
  union { T y, g; };
};
template <class T>
struct components<T, 3> {
  union { T x, r; };
  union { T y, g; };
  union { T z, b; };
};
template <class T>
struct components<T, 4> {
  union { T x, r; };
  union { T y, g; };
  union { T z, b; };
  union { T w, a; };
};
// clang-format on

/// Component i, in a way that constant evaluation accepts.
template <int N, class P>
constexpr auto& named_component(P& packed, int i) {
  if constexpr (N == 2) {
    return i == 0 ? packed.x : packed.y;
  } else if constexpr (N == 3) {
    return i == 0 ? packed.x : i == 1 ? packed.y : packed.z;
  } else if constexpr (N == 4) {
    return i == 0 ? packed.x : i == 1 ? packed.y : i == 2 ? packed.z : packed.w;
  } else {
    return packed.__all[i];
  }
}

template <class V, class P, int... I>
constexpr V unpack(sequence<int, I...>, P& packed) {
  return V{packed[I]...};
}

}  // namespace __ml

#define ML_PACKED_INDEX(qualifiers)                      \
  constexpr qualifiers T& operator[](int i) qualifiers { \
    if (__builtin_is_constant_evaluated()) {             \
      return __ml::named_component<N>(*this, i);         \
    }                                                    \
    return ((qualifiers T*)this)[i];                     \
  }

#define ML_PACKED_READING(space)                                \
  ML_PACKED_INDEX(const space)                                  \
  constexpr operator __vector() const space {                   \
    return __ml::unpack<__vector>(__ml::indices_t<N>(), *this); \
  }

template <class T, int N>
struct __msl_packed : __ml::components<T, N>, __ml::packed_operators {
  using __vector = metal::vec<T, N>;

  __msl_packed() = default;
  constexpr __msl_packed(__vector v) : __msl_packed(__ml::indices_t<N>(), v) {}
  template <class S, __ml::if_t<__is_arithmetic(S) || __is_enum(S)> = 0>
  constexpr __msl_packed(S value) : __msl_packed(__vector(T(value))) {}
  template <class V, __ml::if_t<__ml::shape<V>::is_vector &&
                                !__is_same(V, __msl_packed)> = 0>
  constexpr explicit __msl_packed(V other)
      : __msl_packed(__msl_make<__vector>(other)) {}
  template <class A, class B, class... Rest>
  constexpr __msl_packed(A first, B second, Rest... rest)
      : __msl_packed(__msl_make<__vector>(first, second, rest...)) {}
  /// As for a vector, `{x}` sets the first component and zeroes the rest.
  template <class S, __ml::if_t<__is_arithmetic(S)> = 0>
  constexpr __msl_packed(std::initializer_list<S> values)
      : __msl_packed(__ml::indices_t<N>(), values) {}

  ML_FOR_WRITABLE_SPACES(ML_PACKED_INDEX)
  ML_FOR_ALL_SPACES(ML_PACKED_READING)

 private:
  template <int... I>
  constexpr __msl_packed(__ml::sequence<int, I...>, __vector v)
      : __ml::components<T, N>{v[I]...} {}
  template <class S, int... I>
  constexpr __msl_packed(__ml::sequence<int, I...>,
                         std::initializer_list<S> values)
      : __ml::components<T, N>{
            (I < values.size() ? T(values.begin()[I]) : T())...} {}
};
