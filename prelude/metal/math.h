// <metal_math>. The plain names are the `precise` ones, or the `fast` ones in
// fast mode.

#ifdef __FAST_MATH__
#define ML_DEFAULT_MATH fast
#else
#define ML_DEFAULT_MATH precise
#endif

#define ML_MATH(name, count, ...)             \
  namespace precise {                         \
  ML_FLOAT_FUNCTION(name, count, __VA_ARGS__) \
  }                                           \
  ML_EXPORT(name)

#define ML_MATH_INSTRUCTION(name, ...) \
  namespace precise {                  \
  ML_INSTRUCTION(name, __VA_ARGS__)    \
  ML_OTHER_OPERANDS(name, floats)      \
  }                                    \
  ML_EXPORT(name)

/// The target's function, or the portable one in a constant expression.
#define ML_CALL(target, name, count)                  \
  (__builtin_is_constant_evaluated()                  \
       ? __ml::portable::name(ML_ARGUMENTS_##count()) \
       : target##name(ML_ARGUMENTS_##count()))

#define ML_BY_TARGET(name, count) \
  ML_MATH(name, count, ML_CALL(__msl_, name, count))

// A function that has a faster, rougher form for floats. Halves have one bound
// in either mode, so `OfHalves` is `fast` only where that form is within it.
#define ML_BY_TARGET_AND_FAST(name, count, OfHalves)                           \
  namespace precise {                                                          \
  ML_FLOAT_FUNCTION(name, count, ML_CALL(__msl_, name, count))                 \
  }                                                                            \
  namespace fast {                                                             \
  ML_OVERLOADS(float, name, count, ML_CALL(__msl_fast_, name, count))          \
  ML_OVERLOADS(half, name, count, OfHalves::name(ML_ARGUMENTS_##count(float))) \
  ML_OTHER_OPERANDS(name, floats)                                              \
  }                                                                            \
  using ML_DEFAULT_MATH::name;

namespace __ml {

/// x - floor(x), kept under 1. `below_one` is the result type's last such
/// value.
constexpr float fraction(float x, float below_one) {
  const float rest =
      magnitude(x) == float_infinity ? 0.0f : x - portable::floor(x);
  return rest > below_one ? below_one : rest;
}

/// The exponent of x as frexp gives it; 0 where x has none.
constexpr int binary_exponent(float x) {
  const float size = magnitude(x);
  const bool is_denormal = size < 0x1p-126f;
  const int field = bits_of(is_denormal ? size * 0x1p23f : size) >> 23;
  return field == 0 || field == 255 ? 0 : field - (is_denormal ? 149 : 126);
}

/// The neighbour of x in the direction of y.
template <class T>
constexpr T next_after(T x, T y) {
  using Bits = unsigned_of_size<sizeof(T)>;
  if (x != x || y != y || x == y) {
    return x != x ? x : y;
  }
  const Bits sign = Bits(1) << (sizeof(T) * 8 - 1);
  const Bits bits = __builtin_bit_cast(Bits, x);
  const Bits next = x == 0               ? (y < 0 ? sign | 1 : 1)
                    : (x < y) == (x > 0) ? bits + 1
                                         : bits - 1;
  return __builtin_bit_cast(T, next);
}

}  // namespace __ml

namespace metal {

ML_BY_TARGET_AND_FAST(exp, 1, fast)
ML_BY_TARGET_AND_FAST(exp2, 1, fast)
ML_BY_TARGET_AND_FAST(exp10, 1, fast)
ML_BY_TARGET_AND_FAST(log10, 1, precise)
ML_BY_TARGET_AND_FAST(powr, 2, precise)
ML_BY_TARGET_AND_FAST(sqrt, 1, precise)
ML_BY_TARGET_AND_FAST(rsqrt, 1, precise)
ML_BY_TARGET_AND_FAST(divide, 2, precise)
ML_BY_TARGET_AND_FAST(sin, 1, precise)
ML_BY_TARGET_AND_FAST(cos, 1, precise)
ML_BY_TARGET_AND_FAST(tan, 1, precise)

// CUDA's approximate logarithm may be half a unit over MSL's bounds for fast::.
ML_BY_TARGET(log, 1)
ML_BY_TARGET(log2, 1)
ML_BY_TARGET(pow, 2)
ML_BY_TARGET(sinpi, 1)
ML_BY_TARGET(cospi, 1)
ML_BY_TARGET(tanpi, 1)
ML_BY_TARGET(asin, 1)
ML_BY_TARGET(acos, 1)
ML_BY_TARGET(atan, 1)
ML_BY_TARGET(atan2, 2)
ML_BY_TARGET(sinh, 1)
ML_BY_TARGET(cosh, 1)
ML_BY_TARGET(tanh, 1)
ML_BY_TARGET(asinh, 1)
ML_BY_TARGET(acosh, 1)
ML_BY_TARGET(atanh, 1)
ML_BY_TARGET(fmod, 2)

// clang-format off
ML_MATH_INSTRUCTION(fabs, 1, __builtin_elementwise_abs, __ml::magnitude(x))
ML_MATH_INSTRUCTION(fmax, 2, __builtin_elementwise_maxnum, __builtin_fmaxf(x, y))
ML_MATH_INSTRUCTION(fmin, 2, __builtin_elementwise_minnum, __builtin_fminf(x, y))
ML_MATH_INSTRUCTION(fma, 3, __builtin_elementwise_fma, double(x) * y + z)
// clang-format on

ML_MATH(copysign, 2, __ml::with_sign_of(x, y))
ML_MATH(floor, 1, __ml::portable::floor(x))
ML_MATH(ceil, 1, __ml::portable::ceil(x))
ML_MATH(trunc, 1, __ml::portable::trunc(x))
ML_MATH(rint, 1, __ml::portable::rint(x))
// Adding 0.5 itself would carry the float just below 0.5 up to 1.
ML_MATH(round, 1, trunc(x + copysign(0x1.fffffep-2f, x)))
ML_MATH(fdim, 2, x <= y ? 0.0f : x - y)
ML_MATH(fmax3, 3, fmax(fmax(x, y), z))
ML_MATH(fmin3, 3, fmin(fmin(x, y), z))
ML_MATH(fmedian3, 3, fmax(fmin(x, y), fmin(fmax(x, y), z)))

namespace precise {

ML_OVERLOADS(float, fract, 1, __ml::fraction(x, 0x1.fffffep-1f))
ML_OVERLOADS(half, fract, 1, __ml::fraction(x, 0x1.ffcp-1f))
ML_OTHER_OPERANDS(fract, floats)

ML_OVERLOADS(float, nextafter, 2, __ml::next_after(x, y))
ML_OVERLOADS(half, nextafter, 2, __ml::next_after(x, y))
ML_OTHER_OPERANDS(nextafter, floats)

constexpr float ldexp(float x, int k) { return __ml::portable::ldexp(x, k); }
constexpr half ldexp(half x, int k) { return half(ldexp(float(x), k)); }

constexpr int ilogb(float x) {
  return x == 0 || x != x                  ? __ml::lowest<int>
         : fabs(x) == __ml::float_infinity ? __ml::highest<int>
                                           : __ml::binary_exponent(x) - 1;
}
constexpr int ilogb(half x) { return ilogb(float(x)); }

constexpr float frexp(float x, int& exponent) {
  exponent = __ml::binary_exponent(x);
  return ldexp(x, -exponent);
}
constexpr half frexp(half x, int& exponent) {
  return half(frexp(float(x), exponent));
}

constexpr float modf(float x, float& whole) {
  whole = trunc(x);
  return copysign(x == whole ? 0.0f : x - whole, x);
}
constexpr half modf(half x, half& whole) {
  float wide = 0;
  const float rest = modf(float(x), wide);
  whole = half(wide);
  return half(rest);
}

#define ML_PARTS_OF_VECTOR(T, N)                               \
  constexpr T##N ldexp(T##N x, int##N y) {                     \
    return T##N{ML_MAP_##N(ldexp, 2)};                         \
  }                                                            \
  ML_VECTOR(int, T, ilogb, 1, N)                               \
  constexpr T##N frexp(T##N x, int##N& exponent) {             \
    exponent = int##N{ML_MAP_##N(__ml::binary_exponent, 1)};   \
    return ldexp(x, -exponent);                                \
  }                                                            \
  constexpr T##N modf(T##N x, T##N& whole) {                   \
    whole = trunc(x);                                          \
    return __ml::map<T##N>([](T p) { return modf(p, p); }, x); \
  }
ML_FOR_EACH_FLOAT_VECTOR(ML_PARTS_OF_VECTOR)

ML_OTHER_OPERANDS_GIVE(ilogb, floats, __ml::with_element_t<T, int>)
template <class X, class T = __ml::other_operand_t<__ml::floats, X>>
constexpr T ldexp(X x, __ml::with_element_t<X, int> k) {
  __ml::refuse_doubles<T>();
  return __ml::apply<T>([](auto p, int q) { return ldexp(float(p), q); }, T(x),
                        k);
}

}  // namespace precise

ML_EXPORT(fract)
ML_EXPORT(nextafter)
ML_EXPORT(ldexp)
ML_EXPORT(ilogb)
ML_EXPORT(frexp)
ML_EXPORT(modf)

#define ML_SINCOS_OF(T)                \
  constexpr T sincos(T x, T& cosine) { \
    cosine = cos(x);                   \
    return sin(x);                     \
  }
#define ML_SINCOS_OF_VECTOR(T, N) ML_SINCOS_OF(T##N)
#define ML_SINCOS     \
  ML_SINCOS_OF(float) \
  ML_SINCOS_OF(half) ML_FOR_EACH_FLOAT_VECTOR(ML_SINCOS_OF_VECTOR)

namespace precise {
ML_SINCOS
}  // namespace precise
namespace fast {
ML_SINCOS
}  // namespace fast
using ML_DEFAULT_MATH::sincos;

}  // namespace metal
