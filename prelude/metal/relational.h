// <metal_relational>

#define ML_FLOAT_TEST(name, count, ...)                                        \
  ML_CONSTEXPR bool name(ML_PARAMETERS_##count(float)) { return __VA_ARGS__; } \
  ML_CONSTEXPR bool name(ML_PARAMETERS_##count(half)) {                        \
    return name(ML_ARGUMENTS_##count(float));                                  \
  }                                                                            \
  ML_VECTOR_TEST(name, count)

#define ML_VECTOR_TEST(name, count)                                       \
  template <__ml::Floating T, int N>                                      \
  ML_CONSTEXPR __ml::vector_t<bool, N> name(                              \
      ML_PARAMETERS_##count(__vectors::vector<T[N]>)) {                   \
    return __ml::map<bool, N>([](auto... each) { return name(each...); }, \
                              ML_ARGUMENTS_##count());                    \
  }                                                                       \
  template <__ml::Packed P>                                               \
  ML_CONSTEXPR auto name(ML_PARAMETERS_##count(P)) {                      \
    using V = typename P::__vector;                                       \
    return name(ML_ARGUMENTS_##count(V));                                 \
  }

namespace __ml {

template <class A, class B, class C>
concept Selectable = (Number<A> || Vector<A>) && (Number<B> || Vector<B>) &&
                     (Number<C> || same<element_t<C>, bool>);

}  // namespace __ml

namespace metal {

ML_FLOAT_TEST(isnan, 1, x != x)
ML_FLOAT_TEST(isinf, 1, __ml::float_abs(x) == __ml::float_infinity)
ML_FLOAT_TEST(isfinite, 1, __ml::float_abs(x) < __ml::float_infinity)
ML_FLOAT_TEST(isordered, 2, x == x && y == y)
ML_FLOAT_TEST(isunordered, 2, x != x || y != y)

// Converting a NaN may lose its sign.
ML_CONSTEXPR bool signbit(float x) { return __ml::bits_of(x) >> 31; }
ML_CONSTEXPR bool signbit(half x) { return x.__bits >> 15; }
ML_VECTOR_TEST(signbit, 1)

ML_CONSTEXPR bool isnormal(float x) {
  return isfinite(x) && __ml::float_abs(x) >= 0x1p-126f;
}
ML_CONSTEXPR bool isnormal(half x) {
  return isfinite(x) && __ml::float_abs(x) >= 0x1p-14f;
}
ML_VECTOR_TEST(isnormal, 1)

ML_CONSTEXPR bool all(bool x) { return x; }
template <int N>
ML_CONSTEXPR bool all(__vectors::vector<bool[N]> x) {
  bool result = true;
  for (int i = 0; i < N; ++i) {
    result &= x[i];
  }
  return result;
}

ML_CONSTEXPR bool any(bool x) { return x; }
template <int N>
ML_CONSTEXPR bool any(__vectors::vector<bool[N]> x) {
  bool result = false;
  for (int i = 0; i < N; ++i) {
    result |= x[i];
  }
  return result;
}

// `condition ? b : a`, for each component. overloads.h says why there are plain
// overloads beside the last one, which would serve for all.
#define ML_SELECT(T, ...) \
  ML_CONSTEXPR T select(T a, T b, bool condition) { return condition ? b : a; }
ML_FOR_EACH_INTEGER(ML_SELECT)
ML_SELECT(float)
ML_SELECT(half)

template <class T, int N>
ML_CONSTEXPR __ml::vector_t<T, N> select(__vectors::vector<T[N]> a,
                                         __vectors::vector<T[N]> b,
                                         __vectors::vector<bool[N]> condition) {
  return __ml::map<T, N>([](T p, T q, bool second) { return second ? q : p; },
                         a, b, condition);
}

template <class A, class B, class C>
  requires __ml::Selectable<A, B, C>
ML_CONSTEXPR auto select(A a, B b, C condition) {
  using T = __ml::shared_t<A, B>;
  if constexpr (__ml::Vector<C>) {
    using V = __ml::vector_t<__ml::element_t<T>, __ml::width_of<C>>;
    return metal::select(V(a), V(b), typename C::__vector(condition));
  } else {
    return condition ? T(b) : T(a);
  }
}

}  // namespace metal
