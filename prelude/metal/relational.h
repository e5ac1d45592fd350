// <metal_relational>

#define ML_TEST_OF(T, name, count, ...)                                 \
  constexpr bool name(ML_PARAMETERS_##count(T)) { return __VA_ARGS__; } \
  ML_FOR_EACH_WIDTH(ML_VECTOR, bool, T, name, count)

#define ML_FLOAT_TEST(name, count, ...)       \
  ML_TEST_OF(float, name, count, __VA_ARGS__) \
  ML_TEST_OF(half, name, count, __VA_ARGS__)  \
  ML_OTHER_OPERANDS_GIVE(name, floats, __ml::with_element_t<T, bool>)

namespace __ml {

template <class T>
constexpr bool has_sign_bit(T x) {
  return as_type<signed_like_t<T>>(x) < 0;
}

/// The type of a choice between an A and a B. An integer takes a half's type.
template <class A, class B>
auto chosen_value() {
  using V = typename first_vector<A, B>::type;
  if constexpr (shape<V>::is_vector) {
    return V();
  } else if constexpr (one_of<half, A, B> && one_of<bfloat, A, B>) {
    return float();
  } else {
    return true ? A() : B();
  }
}

}  // namespace __ml

namespace metal {

ML_FLOAT_TEST(isnan, 1, x != x)
ML_FLOAT_TEST(isinf, 1, fabs(x) == __ml::float_infinity)
ML_FLOAT_TEST(isfinite, 1, fabs(x) < __ml::float_infinity)
ML_FLOAT_TEST(isnormal, 1,
              isfinite(x) && fabs(x) >= numeric_limits<decltype(x)>::min())
ML_FLOAT_TEST(signbit, 1, __ml::has_sign_bit(x))
ML_FLOAT_TEST(isordered, 2, x == x && y == y)
ML_FLOAT_TEST(isunordered, 2, x != x || y != y)

#define ML_BOOL_REDUCTION(name, op, start)                              \
  constexpr bool name(bool x) { return x; }                             \
  constexpr bool name(bool2 x) { return x[0] op x[1]; }                 \
  constexpr bool name(bool3 x) { return x[0] op x[1] op x[2]; }         \
  constexpr bool name(bool4 x) { return x[0] op x[1] op x[2] op x[3]; } \
  template <int N>                                                      \
  constexpr bool name(vec<bool, N> x) {                                 \
    bool result = start;                                                \
    for (int i = 0; i < N; ++i) {                                       \
      result = result op x[i];                                          \
    }                                                                   \
    return result;                                                      \
  }
ML_BOOL_REDUCTION(all, &, true)
ML_BOOL_REDUCTION(any, |, false)

// `z ? y : x`, for each component.
#define ML_SELECT_VECTOR(T, N)                       \
  constexpr T##N select(T##N x, T##N y, bool##N z) { \
    return T##N{ML_MAP_##N(select, 3)};              \
  }
#define ML_SELECT(T, ...)                                    \
  constexpr T select(T x, T y, bool z) { return z ? y : x; } \
  ML_FOR_EACH_WIDTH(ML_SELECT_VECTOR, T)
ML_FOR_EACH_INTEGER(ML_SELECT)
ML_SELECT(float)
ML_SELECT(half)

template <
    class A, class B, class C,
    __ml::if_t<__is_arithmetic(__ml::element_t<A>) &&
               __is_arithmetic(__ml::element_t<B>) &&
               (__is_arithmetic(C) || __is_same(__ml::element_t<C>, bool))> = 0>
constexpr auto select(A x, B y, C z) {
  using T = decltype(__ml::chosen_value<A, B>());
  if constexpr (__ml::shape<C>::is_vector) {
    using V = __ml::with_element_t<C, __ml::element_t<T>>;
    return __ml::map<V>([](auto p, auto q, bool r) { return r ? q : p; }, V(x),
                        V(y), z);
  } else {
    return z ? T(y) : T(x);
  }
}

}  // namespace metal
