// Trigonometric functions and their inverses.
#pragma once

#include "arithmetic.h"

namespace __ml {

constexpr double pi = 3.14159265358979323846;

/// An angle over pi, less some even integer, as a sum that has not been
/// rounded.
struct HalfTurns {
  double high;
  double middle;
  double low;
};

ML_INLINE double less_even_integer(double x) {
  return x - ((x + 2 * double_rounder) - 2 * double_rounder);
}

/// x / pi for any x from 0 up. A float times 28 bits of 1 / pi is exact in a
/// double. The bits before the chosen ones would only add even integers.
ML_INLINE HalfTurns half_turns(float angle) {
  const double x = angle;
  double high = 0x1.45f306cp-2, middle = 0x1.c9c8828p-30,
         low = 0x1.29fc2757d1f53p-57;
#define ML_NEXT_BITS(from, next_middle, next_low) \
  high = x >= from ? middle : high;               \
  middle = x >= from ? next_middle : middle;      \
  low = x >= from ? next_low : low
  ML_NEXT_BITS(0x1p52, 0x1.29fc274p-57, 0x1.7d1f534ddc0dbp-85);
  ML_NEXT_BITS(0x1p80, 0x1.7d1f534p-85, 0x1.bb81b6c52b328p-114);
  ML_NEXT_BITS(0x1p108, 0x1.bb81b6cp-114, 0x1.4acc9e21c821p-144);
  return {less_even_integer(x * high), x * middle, x * low};
}

/// An angle from 0 up that is given in half turns.
ML_INLINE HalfTurns exact_half_turns(float x) {
  return {x < 0x1p30f ? x : x * 0.0f, 0, 0};
}

/// sin(pi (angle + phase)). A phase of 0.5 gives the cosine.
ML_INLINE double wide_sine(HalfTurns angle, double phase) {
  const double rounded = (angle.high + angle.middle + phase) + double_rounder;
  const double nearest = (rounded - double_rounder) - phase;
  const double t = ((angle.high - nearest) + angle.middle + angle.low) * pi;
  const double sine =
      t * polynomial(t * t, 1., -1. / 6, 1. / 120, -1. / 5040, 1. / 362880,
                     -1. / 39916800, 1. / 6227020800, -1. / 1307674368000);
  const unsigned long sign = __builtin_bit_cast(unsigned long, rounded) << 63;
  // Adding 0 turns -0 into 0.
  return __builtin_bit_cast(double,
                            __builtin_bit_cast(unsigned long, sine) ^ sign) +
         0.0;
}

ML_INLINE float sine(HalfTurns size, float sign) {
  return times_sign_of(float(wide_sine(size, 0)), sign);
}
ML_INLINE float cosine(HalfTurns size) { return float(wide_sine(size, 0.5)); }
ML_INLINE float tangent(HalfTurns size, float sign) {
  return times_sign_of(float(wide_sine(size, 0) / wide_sine(size, 0.5)), sign);
}

/// atan(t), for t from 0 to 1.
ML_INLINE float small_atan(float t) {
  const float z = t * t;
  return t + t * z *
                 polynomial(z, -0x1.5554dcp-2, 0x1.9978f4p-3, -0x1.230adcp-3,
                            0x1.b4e128p-4, -0x1.3556b0p-4, 0x1.61fdcap-5,
                            -0x1.0c2c02p-6, 0x1.7ed20cp-9);
}

/// asin(size) up to a half. Past that, half of acos(size).
ML_INLINE float folded_asin(float size) {
  const float z = size > 0.5f ? (1 - size) / 2 : size * size;
  const float t = size > 0.5f ? portable::sqrt(z) : size;
  return t + t * z *
                 polynomial(z, 0x1.5555cap-3, 0x1.33014ep-4, 0x1.748c64p-5,
                            0x1.8ba262p-6, 0x1.59dac0p-5);
}

/// pi / 2 - angle, with the bits of pi that a float lacks.
ML_INLINE float complement(float angle) {
  return float(pi / 2) - (angle - float(pi / 2 - float(pi / 2)));
}

namespace portable {

ML_INLINE float sin(float x) { return sine(half_turns(magnitude(x)), x); }
ML_INLINE float cos(float x) { return cosine(half_turns(magnitude(x))); }
ML_INLINE float tan(float x) { return tangent(half_turns(magnitude(x)), x); }
ML_INLINE float sinpi(float x) {
  return sine(exact_half_turns(magnitude(x)), x);
}
ML_INLINE float cospi(float x) {
  return cosine(exact_half_turns(magnitude(x)));
}
ML_INLINE float tanpi(float x) {
  return tangent(exact_half_turns(magnitude(x)), x);
}

ML_INLINE float asin(float x) {
  const float angle = folded_asin(magnitude(x));
  return with_sign_of(magnitude(x) > 0.5f ? complement(2 * angle) : angle, x);
}

ML_INLINE float acos(float x) {
  const float angle = folded_asin(magnitude(x));
  const float steep = 2 * (x < 0 ? complement(angle) : angle);
  return magnitude(x) > 0.5f ? steep : complement(with_sign_of(angle, x));
}

ML_INLINE float atan(float x) {
  const float size = magnitude(x);
  const float angle = small_atan(size > 1 ? 1 / size : size);
  return with_sign_of(size > 1 ? complement(angle) : angle, x);
}

ML_INLINE float atan2(float y, float x) {
  const bool is_steep = magnitude(y) > magnitude(x);
  const float low = magnitude(is_steep ? x : y);
  const float high = magnitude(is_steep ? y : x);
  // Two zeros and two infinities have no quotient, but do have an angle.
  const float slope = low == high ? (low == 0 ? 0.0f : 1.0f) : low / high;
  const float angle = small_atan(slope);
  const float right = is_steep ? complement(angle) : angle;
  return with_sign_of(bits_of(x) >> 31 ? 2 * complement(right / 2) : right, y);
}

}  // namespace portable
}  // namespace __ml
