// Each math function of one float, by the best means that the target has.

// ML_BY_TARGET(portable, cuda): the portable form runs on the CPU too.
// ML_BY_LIBRARY(constant, call): the target's C library runs; `constant` serves
// constant expressions.
#ifdef __METALLOID_CUDA__
#define ML_EITHER(cpu, cuda) cuda
#define ML_BY_TARGET(portable, cuda) \
  (__builtin_is_constant_evaluated() ? portable : cuda)
#else
#define ML_EITHER(cpu, cuda) cpu
#define ML_BY_TARGET(portable, cuda) (portable)
#endif
#define ML_LIBM(name) ML_EITHER(__builtin_##name, ::name)
#define ML_BY_LIBRARY(constant, call) \
  (__builtin_is_constant_evaluated() ? float(constant) : call)

namespace __ml {

ML_CONSTEXPR float float_abs(float x) {
  return ML_BY_LIBRARY(magnitude(x), ML_LIBM(fabsf)(x));
}
/// Apart from the comparison, which is then one instruction and no branch.
ML_CONSTEXPR float either_or_first(float either, float x, float y) {
  return y != y ? x : either;
}
ML_CONSTEXPR float float_max(float x, float y) {
  return ML_BY_TARGET(either_or_first(x > y ? x : y, x, y), ::fmaxf(x, y));
}
ML_CONSTEXPR float float_min(float x, float y) {
  return ML_BY_TARGET(either_or_first(x < y ? x : y, x, y), ::fminf(x, y));
}
ML_CONSTEXPR float float_median(float x, float y, float z) {
  return float_max(float_min(x, y), float_min(float_max(x, y), z));
}

ML_CONSTEXPR float float_trunc(float x) {
  return ML_BY_LIBRARY(constant_trunc(x), ML_LIBM(truncf)(x));
}
ML_CONSTEXPR float float_floor(float x) {
  return ML_BY_LIBRARY(
      constant_trunc(x) > x ? constant_trunc(x) - 1 : constant_trunc(x),
      ML_LIBM(floorf)(x));
}
ML_CONSTEXPR float float_ceil(float x) {
  return ML_BY_LIBRARY(
      constant_trunc(x) < x ? constant_trunc(x) + 1 : constant_trunc(x),
      ML_LIBM(ceilf)(x));
}
ML_CONSTEXPR float float_rint(float x) {
  return ML_BY_LIBRARY(constant_rint(x), ML_LIBM(rintf)(x));
}
ML_CONSTEXPR float float_round(float x) {
  // Adding 0.5 itself would carry the float just below 0.5 up to 1.
  return float_trunc(x + with_sign_of(0x1.fffffep-2f, x));
}

/// x - floor(x), kept under 1. `below_one` is the result type's last such
/// value.
ML_CONSTEXPR float float_fract(float x, float below_one) {
  const float rest = magnitude(x) == float_infinity ? 0.0f : x - float_floor(x);
  return rest > below_one ? below_one : rest;
}

ML_CONSTEXPR float float_fma(float x, float y, float z) {
  return ML_BY_LIBRARY(double(x) * y + z, ML_LIBM(fmaf)(x, y, z));
}

// In fast mode CUDA's `/` and sqrtf are approximate, and these are not.
ML_CONSTEXPR float float_divide(float x, float y) {
  return ML_BY_TARGET(x / y, ::__fdiv_rn(x, y));
}
ML_CONSTEXPR float float_sqrt(float x) {
  return ML_BY_LIBRARY(constant_sqrt(x),
                       ML_EITHER(__builtin_sqrtf(x), ::__fsqrt_rn(x)));
}
ML_CONSTEXPR float float_rsqrt(float x) {
  return ML_BY_LIBRARY(
      1 / constant_sqrt(x),
      ML_EITHER(float(1 / __builtin_sqrt(x)), ::__frsqrt_rn(x)));
}

/// CUDA's acoshf may be 4 units from the rounded result, and MSL counts its 4
/// from the exact one.
ML_CONSTEXPR float float_acosh(float x) {
  return ML_BY_LIBRARY(
      constant_asinh(constant_sqrt(double(x) * x - 1)),
      ML_EITHER(__builtin_acoshf(x), float(::acosh(double(x)))));
}

ML_CONSTEXPR float float_pow(float x, float y) {
  return ML_BY_TARGET(portable_pow(x, y), ::powf(x, y));
}
/// pow for x from 0 up, with none of pow's exceptions for 0, 1 and infinity.
ML_CONSTEXPR float float_powr(float x, float y) {
  const bool is_extreme = (x == 0) | (x == float_infinity);
  const bool is_undefined = !(x >= 0) | (y != y) | (is_extreme & (y == 0)) |
                            ((x == 1) & (magnitude(y) == float_infinity));
  return is_undefined ? float_nan : float_pow(magnitude(x), y);
}

ML_CONSTEXPR float float_sin(float x) {
  return ML_BY_TARGET(sine(half_turns(magnitude(x)), x), ::sinf(x));
}
ML_CONSTEXPR float float_cos(float x) {
  return ML_BY_TARGET(cosine(half_turns(magnitude(x))), ::cosf(x));
}
ML_CONSTEXPR float float_sinpi(float x) {
  return ML_BY_TARGET(sine(exact_half_turns(magnitude(x)), x), ::sinpif(x));
}
ML_CONSTEXPR float float_cospi(float x) {
  return ML_BY_TARGET(cosine(exact_half_turns(magnitude(x))),
                      ::cospif(x) + 0.0f);
}

/// The exponent of x as frexp gives it; 0 where x has none.
ML_CONSTEXPR int binary_exponent(float x) {
  const float size = magnitude(x);
  const bool is_denormal = size < 0x1p-126f;
  const int field = bits_of(is_denormal ? size * 0x1p23f : size) >> 23;
  return field == 0 || field == 255 ? 0 : field - (is_denormal ? 149 : 126);
}

ML_CONSTEXPR float float_ldexp(float x, int k) {
  const long capped = k < -400 ? -400 : k > 400 ? 400 : k;
  return ML_BY_TARGET(
      float(x * __builtin_bit_cast(double, (capped + 1023) << 52)),
      ::ldexpf(x, k));
}

/// The neighbour of x in the direction of y.
template <class T>
ML_CONSTEXPR T next_after(T x, T y) {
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
