// Logarithms, powers and inverse hyperbolic functions.
#pragma once

#include "exponentials.h"

namespace __ml {

/// A positive x as (1 + excess) 2^exponent, with 1 + excess within sqrt(2)
/// of 1.
struct Factored {
  float excess;
  float exponent;
};

ML_INLINE Factored factor(float x) {
  const bool is_denormal = x < 0x1p-126f;
  const unsigned bits = bits_of(x * (is_denormal ? 0x1p23f : 1.0f));
  const int exponent = int(bits - bits_of(0.70710678f)) >> 23;
  return {float_with_bits(bits - (unsigned(exponent) << 23)) - 1,
          float(exponent) - (is_denormal ? 23.0f : 0.0f)};
}

/// ln(1 + f), for the excess of a factored number.
ML_INLINE float small_log1p(float f) {
  return f + f * f *
                 polynomial(f, -0x1.fffff8p-2, 0x1.555550p-2, -0x1.000428p-2,
                            0x1.99a3ecp-3, -0x1.54273cp-3, 0x1.22721ep-3,
                            -0x1.0f39b6p-3, 0x1.0845a4p-3, -0x1.381c92p-4);
}

/// `usual`, unless x is a special value of the logarithm.
template <class T>
ML_INLINE T logarithm_or_special(float x, T usual) {
  const float special = x == 0 ? -float_infinity : x < 0 ? float_nan : x;
  return x > 0 && x < float_infinity ? usual : T(special);
}

ML_INLINE double wide_log2(float x) {
  const Factored p = factor(x);
  const double s = p.excess / (2.0 + p.excess);
  const double series =
      polynomial(s * s, 2., 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13);
  return logarithm_or_special(x, p.exponent + s * series * log2_e);
}

/// pow(x, y), where `power` is 2^(y log2 |x|).
ML_INLINE float signed_power(float x, float y, float power) {
  const float size = magnitude(x);
  // From 2^24 on, every float is an even integer.
  const float small_y = magnitude(y) < 0x1p24f ? y : 0.0f;
  const int whole_y = int(small_y);
  const bool is_whole = float(whole_y) == small_y;
  const unsigned sign = bits_of(x) & (is_whole ? unsigned(whole_y) << 31 : 0);
  const float result = float_with_bits(bits_of(power) | sign);
  const bool is_complex = (x < 0) & (size < float_infinity) & !is_whole;
  const bool is_one =
      (y == 0) | (x == 1) | ((x == -1) & (magnitude(y) == float_infinity));
  return is_one ? 1.0f : is_complex ? float_nan : result;
}

namespace portable {

ML_INLINE float log(float x) {
  const Factored p = factor(x);
  return logarithm_or_special(
      x,
      p.exponent * ln_2_high + (small_log1p(p.excess) + p.exponent * ln_2_low));
}

ML_INLINE float log2(float x) {
  const Factored p = factor(x);
  return logarithm_or_special(
      x, p.exponent + small_log1p(p.excess) * float(log2_e));
}

ML_INLINE float log10(float x) {
  // log10(2) in two parts, like ln 2.
  constexpr float high = 0x1.344p-2f, low = float(1 / log2_10 - 0x1.344p-2);
  const Factored p = factor(x);
  return logarithm_or_special(
      x, p.exponent * high + (small_log1p(p.excess) * float(log2_e / log2_10) +
                              p.exponent * low));
}

/// ln(1 + x) for x from 0 up. The quotient makes up for the rounding of 1 + x.
ML_INLINE float log1p(float x) {
  const float sum = 1 + x;
  return log(sum) + (x < 0x1p24f ? (x - (sum - 1)) / sum : 0.0f);
}

/// It has none of pow's exceptions for 0, 1 and infinity.
ML_INLINE float powr(float x, float y) {
  return float(wide_exp2(y * wide_log2(x)));
}

ML_INLINE float pow(float x, float y) {
  return signed_power(x, y, powr(magnitude(x), y));
}

// Past 2^30, each of the next two is ln(2 x), and a square could overflow.

ML_INLINE float asinh(float x) {
  const float size = magnitude(x);
  const bool is_large = size > 0x1p30f;
  const float z = is_large ? 0.0f : x * x;
  return with_sign_of(
      log1p(size + z / (1 + sqrt(1 + z))) + (is_large ? float(ln_2) : 0.0f), x);
}

ML_INLINE float acosh(float x) {
  const bool is_large = x > 0x1p30f;
  const float excess = x - 1;
  const float result =
      log1p(excess + sqrt(is_large ? 0.0f : excess * (x + 1))) +
      (is_large ? float(ln_2) : 0.0f);
  return x < 1 ? float_nan : result;
}

ML_INLINE float atanh(float x) {
  const float size = magnitude(x);
  const float result = 0.5f * log1p(2 * size / (1 - size));
  return size > 1 ? float_nan : with_sign_of(result, x);
}

}  // namespace portable
}  // namespace __ml
