// Exponentials and hyperbolic functions.
#pragma once

#include "arithmetic.h"

namespace __ml {

constexpr double ln_2 = 0.69314718055994530942;
constexpr double log2_e = 1.44269504088896340736;
constexpr double log2_10 = 3.32192809488736234787;

// ln 2 in two parts. The first is short, so its product with an exponent is
// exact.
constexpr float ln_2_high = 0x1.62ep-1f;
constexpr float ln_2_low = float(ln_2 - 0x1.62ep-1);

/// e^r - 1, for |r| up to ln(2) / 2.
template <class T>
ML_INLINE T small_expm1(T r) {
  return r + r * r *
                 polynomial(r, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720,
                            1. / 5040);
}

/// e^r 2^n. Two factors reach denormals and infinity with one rounding.
ML_INLINE float scaled_exp(float r, int n) {
  return (1 + small_expm1(r)) * power_of_two(n >> 1) *
         power_of_two(n - (n >> 1));
}

/// A power as 2^exponent e^rest.
struct Reduced {
  float rest;
  int exponent;
};

ML_INLINE Reduced reduce_exp(float x) {
  const float rounded = x * float(log2_e) + float_rounder;
  const float n = rounded - float_rounder;
  return {x - n * ln_2_high - n * ln_2_low,
          int(bits_of(rounded) - bits_of(float_rounder))};
}

/// e^x / 2 for x from 0 up, which is finite a little longer than e^x.
ML_INLINE float half_exp(float x) {
  const Reduced power = reduce_exp(x > 90.0f ? 90.0f : x);
  return scaled_exp(power.rest, power.exponent - 1);
}

/// 2^x within 2 units in the last place, in half the steps. Results that would
/// be denormal are 0. The coefficients are a minimax fit from 0 to 1.
ML_INLINE float rough_exp2(float x) {
  const float above = -126.9f > x ? -126.9f : x;
  const float t = 128.0f < above ? 128.0f : above;
  // Ties go to even, so 0 and 128 are their own whole parts.
  const float rounded = (t - 0.5f) + float_rounder;
  return polynomial(t - (rounded - float_rounder), 1., 0x1.62e4bap-1,
                    0x1.ebdb56p-3, 0x1.c91ce6p-5, 0x1.277852p-7,
                    0x1.e97502p-10) *
         float_with_bits((bits_of(rounded) + 127) << 23);
}

/// 2^x to well beyond a float's precision, over a float's range.
ML_INLINE double wide_exp2(double x) {
  const double t = x < -200 ? -200 : x > 200 ? 200 : x;
  const double rounded = t + double_rounder;
  const double r = (t - (rounded - double_rounder)) * ln_2;
  const unsigned long scale =
      (__builtin_bit_cast(unsigned long, rounded) + 1023) << 52;
  return (1 + small_expm1(r)) * __builtin_bit_cast(double, scale);
}

namespace portable {

ML_INLINE float exp(float x) {
  // Processors are slow to underflow, and exp(-inf) is common.
  const bool vanishes = x < -104.0f;
  const Reduced power = reduce_exp(vanishes ? 0.0f : x > 89.0f ? 89.0f : x);
  const float result = scaled_exp(power.rest, power.exponent);
  return vanishes ? 0.0f : result;
}

ML_INLINE float exp2(float x) {
  const bool vanishes = x < -150.0f;
  const float t = vanishes ? 0.0f : x > 128.0f ? 128.0f : x;
  const float rounded = t + float_rounder;
  const float result =
      scaled_exp((t - (rounded - float_rounder)) * float(ln_2),
                 int(bits_of(rounded) - bits_of(float_rounder)));
  return vanishes ? 0.0f : result;
}

ML_INLINE float exp10(float x) { return float(wide_exp2(x * log2_10)); }

ML_INLINE float sinh(float x) {
  const float size = magnitude(x), z = x * x;
  const float grown = half_exp(size);
  const float series = size + size * z *
                                  polynomial(z, 1. / 6, 1. / 120, 1. / 5040,
                                             1. / 362880, 1. / 39916800);
  return with_sign_of(size < 1 ? series : grown - 0.25f / grown, x);
}

ML_INLINE float cosh(float x) {
  const float grown = half_exp(magnitude(x));
  return grown + 0.25f / grown;
}

ML_INLINE float tanh(float x) {
  const float size = magnitude(x);
  const Reduced power = reduce_exp(2 * (size > 10.0f ? 10.0f : size));
  const float scale = power_of_two(power.exponent);
  const float grown = scale * small_expm1(power.rest) + (scale - 1);
  return with_sign_of(grown / (grown + 2), x);
}

}  // namespace portable
}  // namespace __ml
