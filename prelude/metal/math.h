// <metal_math>. The plain names are the `precise` ones, or the `fast` ones in
// fast mode. A half is computed as a float and rounded.

#define ML_MATH(name, count, ...)             \
  namespace precise {                         \
  ML_FLOAT_FUNCTION(name, count, __VA_ARGS__) \
  }                                           \
  ML_EXPORT(name)

#ifdef __FAST_MATH__
#define ML_DEFAULT_MATH fast
#else
#define ML_DEFAULT_MATH precise
#endif

// A function that has a faster, rougher form for floats. Halves have one bound
// in either mode, so `OfHalves` is `fast` only where that form is within it.
#define ML_MATH_AND_ROUGH(name, count, OfHalves, exact, rough)              \
  namespace precise {                                                       \
  ML_FLOAT_FUNCTION(name, count, exact)                                     \
  }                                                                         \
  namespace fast {                                                          \
  ML_SCALAR(float, name, count, rough)                                      \
  ML_SCALAR(half, name, count, OfHalves::name(ML_ARGUMENTS_##count(float))) \
  ML_LIFT(name, count, __ml::Floating, __ml::MixedFloats)                   \
  }                                                                         \
  using ML_DEFAULT_MATH::name;

// One that has it on CUDA alone, as an instruction.
#ifdef __METALLOID_CUDA__
#define ML_MATH_AND_FAST(name, count, OfHalves, exact, rough) \
  ML_MATH_AND_ROUGH(                                          \
      name, count, OfHalves, exact,                           \
      ML_BY_TARGET(precise::name(ML_ARGUMENTS_##count()), rough))

#define ML_APPROXIMATION(name)                           \
  inline float approximate_##name(float x) {             \
    asm(#name ".approx.f32 %0, %1;" : "=f"(x) : "f"(x)); \
    return x;                                            \
  }
namespace __ml {

ML_APPROXIMATION(ex2)
ML_APPROXIMATION(sqrt)

/// The instruction alone may be over MSL's 2 units, so one Newton step follows.
inline float refined_rsqrt(float x) {
  const float root = ::rsqrtf(x);
  const float error = ::fmaf(-x * root, root, 1.0f);
  return error == error ? ::fmaf(0.5f * root, error, root) : root;
}

}  // namespace __ml
#else
#define ML_MATH_AND_FAST(name, count, OfHalves, exact, rough) \
  ML_MATH(name, count, exact)
#endif

namespace metal {

// clang-format off
ML_MATH_AND_ROUGH(exp, 1, fast, ML_BY_TARGET(__ml::portable_exp(x), ::expf(x)), ML_BY_TARGET(__ml::rough_exp2(x * float(__ml::log2_e)), ::__expf(x)))
ML_MATH_AND_FAST(exp2, 1, fast, ML_BY_TARGET(__ml::portable_exp2(x), ::exp2f(x)), __ml::approximate_ex2(x))
ML_MATH_AND_FAST(exp10, 1, fast, ML_BY_TARGET(float(__ml::wide_exp2(x * __ml::log2_10)), ::exp10f(x)), ::__exp10f(x))
ML_MATH_AND_FAST(log10, 1, precise, ML_BY_TARGET(float(__ml::wide_log2(x) * (1 / __ml::log2_10)), ::log10f(x)), ::__log10f(x))
ML_MATH_AND_FAST(powr, 2, precise, __ml::float_powr(x, y), ::__powf(x, y))
ML_MATH_AND_FAST(sqrt, 1, precise, __ml::float_sqrt(x), __ml::approximate_sqrt(x))
ML_MATH_AND_FAST(rsqrt, 1, precise, __ml::float_rsqrt(x), __ml::refined_rsqrt(x))
ML_MATH_AND_FAST(divide, 2, precise, __ml::float_divide(x, y), ::__fdividef(x, y))
ML_MATH_AND_FAST(sin, 1, precise, __ml::float_sin(x), ::__sinf(x))
ML_MATH_AND_FAST(cos, 1, precise, __ml::float_cos(x), ::__cosf(x))
ML_MATH_AND_FAST(tan, 1, precise, ML_BY_TARGET(__ml::tangent(__ml::half_turns(__ml::magnitude(x)), x), ::tanf(x)), ::__tanf(x))

// CUDA's __logf and __log2f may be half a unit over MSL's bounds for fast::.
ML_MATH(log, 1, ML_BY_TARGET(__ml::portable_log(x), ::logf(x)))
ML_MATH(log2, 1, ML_BY_TARGET(__ml::portable_log2(x), ::log2f(x)))
ML_MATH(pow, 2, __ml::float_pow(x, y))
ML_MATH(sinpi, 1, __ml::float_sinpi(x))
ML_MATH(cospi, 1, __ml::float_cospi(x))
ML_MATH(tanpi, 1, ML_BY_TARGET(__ml::tangent(__ml::exact_half_turns(__ml::magnitude(x)), x), __ml::float_sinpi(x) / __ml::float_cospi(x)))
ML_MATH(asin, 1, ML_BY_LIBRARY(__ml::constant_atan2(x, __ml::constant_sqrt(1 - double(x) * x)), ML_LIBM(asinf)(x)))
ML_MATH(acos, 1, ML_BY_LIBRARY(__ml::constant_atan2(__ml::constant_sqrt(1 - double(x) * x), x), ML_LIBM(acosf)(x)))
ML_MATH(atan, 1, ML_BY_LIBRARY(__ml::constant_atan2(x, 1), ML_LIBM(atanf)(x)))
ML_MATH(atan2, 2, ML_BY_LIBRARY(__ml::constant_atan2(x, y), ML_LIBM(atan2f)(x, y)))
ML_MATH(sinh, 1, ML_BY_LIBRARY(__ml::constant_sinh(x), ML_LIBM(sinhf)(x)))
ML_MATH(cosh, 1, ML_BY_LIBRARY(__ml::wide_exp2(x * __ml::log2_e) - __ml::constant_sinh(x), ML_LIBM(coshf)(x)))
ML_MATH(tanh, 1, ML_BY_TARGET(__ml::portable_tanh(x), ::tanhf(x)))
ML_MATH(asinh, 1, ML_BY_LIBRARY(__ml::constant_asinh(x), ML_LIBM(asinhf)(x)))
ML_MATH(acosh, 1, __ml::float_acosh(x))
ML_MATH(atanh, 1, ML_BY_LIBRARY(__ml::constant_asinh(x / __ml::constant_sqrt(1 - double(x) * x)), ML_LIBM(atanhf)(x)))

ML_MATH(fabs, 1, __ml::float_abs(x))
ML_MATH(copysign, 2, __ml::with_sign_of(x, y))
ML_MATH(floor, 1, __ml::float_floor(x))
ML_MATH(ceil, 1, __ml::float_ceil(x))
ML_MATH(trunc, 1, __ml::float_trunc(x))
ML_MATH(rint, 1, __ml::float_rint(x))
ML_MATH(round, 1, __ml::float_round(x))
ML_MATH(fdim, 2, x <= y ? 0.0f : x - y)
ML_MATH(fmod, 2, ML_BY_LIBRARY(__ml::constant_fmod(x, y), ML_LIBM(fmodf)(x, y)))
ML_MATH(fmax, 2, __ml::float_max(x, y))
ML_MATH(fmin, 2, __ml::float_min(x, y))
ML_MATH(fmax3, 3, __ml::float_max(__ml::float_max(x, y), z))
ML_MATH(fmin3, 3, __ml::float_min(__ml::float_min(x, y), z))
ML_MATH(fmedian3, 3, __ml::float_median(x, y, z))
// clang-format on

namespace precise {

ML_SCALAR(float, fract, 1, __ml::float_fract(x, 0x1.fffffep-1f))
ML_SCALAR(half, fract, 1, __ml::float_fract(x, 0x1.ffcp-1f))
ML_LIFT(fract, 1, __ml::Floating, __ml::MixedFloats)

ML_SCALAR(float, nextafter, 2, __ml::next_after(x, y))
ML_SCALAR(half, nextafter, 2, __ml::next_after(x, y))
ML_LIFT(nextafter, 2, __ml::Floating, __ml::MixedFloats)

ML_SCALAR(float, fma, 3, __ml::float_fma(x, y, z))
ML_CONSTEXPR half fma(half x, half y, half z) {
#ifdef __METALLOID_CUDA__
  if (!__builtin_is_constant_evaluated()) {
    return half::__from_bits(
        __ml::half_instructions::fma(x.__bits, y.__bits, z.__bits));
  }
#endif
  return half(double(float(x) * float(y)) + float(z));
}
template <__ml::Floating T, int N>
ML_CONSTEXPR __ml::vector_t<T, N> fma(
    ML_PARAMETERS_3(__vectors::vector<T[N]>)) {
  if constexpr (__ml::Native<T> && N % 2 == 0) {
    if (!__builtin_is_constant_evaluated()) {
      return __ml::map_pairs(
          [](auto... pair) {
            return T::__format::instructions::fma_pair(pair...);
          },
          x, y, z);
    }
  }
  return __ml::map<T, N>([](auto... each) { return fma(each...); }, x, y, z);
}
ML_MIXED(fma, __ml::MixedFloats)

ML_CONSTEXPR float ldexp(float x, int k) { return __ml::float_ldexp(x, k); }
ML_CONSTEXPR half ldexp(half x, int k) { return __ml::float_ldexp(x, k); }
template <__ml::Floating T, int N>
ML_CONSTEXPR __ml::vector_t<T, N> ldexp(
    __vectors::vector<T[N]> x, __ml::bare_t<__ml::vector_t<int, N>> k) {
  return __ml::map<T, N>([](T p, int q) { return ldexp(p, q); }, x, k);
}

ML_CONSTEXPR int ilogb(float x) {
  return x == 0 || x != x ? __ml::lowest<int>
         : __ml::magnitude(x) == __ml::float_infinity
             ? __ml::highest<int>
             : __ml::binary_exponent(x) - 1;
}
ML_CONSTEXPR int ilogb(half x) { return ilogb(float(x)); }
template <__ml::Floating T, int N>
ML_CONSTEXPR __ml::vector_t<int, N> ilogb(__vectors::vector<T[N]> x) {
  return __ml::map<int, N>([](T p) { return ilogb(p); }, x);
}

ML_CONSTEXPR float frexp(float x, int& exponent) {
  exponent = __ml::binary_exponent(x);
  return __ml::float_ldexp(x, -exponent);
}
ML_CONSTEXPR half frexp(half x, int& exponent) {
  return frexp(float(x), exponent);
}
template <__ml::Floating T, int N>
ML_CONSTEXPR __ml::vector_t<T, N> frexp(__vectors::vector<T[N]> x,
                                        __vectors::vector<int[N]>& exponent) {
  exponent = __ml::map<int, N>([](T p) { return __ml::binary_exponent(p); }, x);
  return ldexp(x, -exponent);
}

// Functions that return one value and store another of the same type.
#define ML_SECOND_RESULT(name)                                              \
  ML_CONSTEXPR half name(half x, half& second) {                            \
    float wide = 0;                                                         \
    const float first = precise::name(float(x), wide);                      \
    second = wide;                                                          \
    return first;                                                           \
  }                                                                         \
  template <__ml::Floating T, int N>                                        \
  ML_CONSTEXPR __ml::vector_t<T, N> name(__vectors::vector<T[N]> x,         \
                                         __vectors::vector<T[N]>& second) { \
    for (int i = 0; i < N; ++i) {                                           \
      x[i] = name(x[i], second[i]);                                         \
    }                                                                       \
    return x;                                                               \
  }

ML_CONSTEXPR float modf(float x, float& whole) {
  whole = __ml::float_trunc(x);
  return __ml::with_sign_of(x == whole ? 0.0f : x - whole, x);
}
ML_SECOND_RESULT(modf)

}  // namespace precise

ML_EXPORT(fract)
ML_EXPORT(nextafter)
ML_EXPORT(fma)
ML_EXPORT(ldexp)
ML_EXPORT(ilogb)
ML_EXPORT(frexp)
ML_EXPORT(modf)

#define ML_SINCOS                                     \
  ML_CONSTEXPR float sincos(float x, float& cosine) { \
    cosine = cos(x);                                  \
    return sin(x);                                    \
  }                                                   \
  ML_SECOND_RESULT(sincos)

namespace precise {
ML_SINCOS
}  // namespace precise
namespace fast {
ML_SINCOS
}  // namespace fast
using ML_DEFAULT_MATH::sincos;

}  // namespace metal
