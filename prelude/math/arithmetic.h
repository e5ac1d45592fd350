// Bits, rounding, roots and remainders.
#pragma once

#define ML_INLINE __attribute__((always_inline)) constexpr

namespace __ml {

ML_INLINE unsigned bits_of(float x) { return __builtin_bit_cast(unsigned, x); }
ML_INLINE float float_with_bits(unsigned bits) {
  return __builtin_bit_cast(float, bits);
}

constexpr float float_infinity = __builtin_inff();
constexpr float float_nan = __builtin_nanf("");

// Adding one of these rounds to an integer, and leaves it in the low bits.
constexpr float float_rounder = 0x1.8p23f;
constexpr double double_rounder = 0x1.8p52;

ML_INLINE float magnitude(float x) { return __builtin_fabsf(x); }
ML_INLINE float with_sign_of(float x, float sign) {
  return __builtin_copysignf(x, sign);
}
/// x, negated if `sign` has its sign bit set.
ML_INLINE float times_sign_of(float x, float sign) {
  return float_with_bits(bits_of(x) ^ (bits_of(sign) & 0x80000000));
}

/// For an exponent at which the type is normal.
ML_INLINE float power_of_two(int exponent) {
  return float_with_bits(unsigned(exponent + 127) << 23);
}
ML_INLINE double wide_power_of_two(long exponent) {
  return __builtin_bit_cast(double, (unsigned long)(exponent + 1023) << 52);
}
ML_INLINE long exponent_of(double x) {
  return long(__builtin_bit_cast(unsigned long, x) >> 52 & 2047) - 1023;
}

/// c0 + c1 x + c2 x^2 + ...
template <class T, class... Rest>
ML_INLINE T polynomial(T x, double c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return T(c0);
  } else {
    return polynomial(x, rest...) * x + T(c0);
  }
}

/// Clang does not work out its own roots in a constant expression.
constexpr double wide_sqrt(double x) {
  if (!__builtin_is_constant_evaluated()) {
    return __builtin_elementwise_sqrt(x);
  }
  if (!(x > 0 && x < float_infinity)) {
    return x < 0 ? float_nan : x;
  }
  double root = x > 1 ? x : 1;
  for (double next = (root + x / root) / 2; next < root;
       next = (root + x / root) / 2) {
    root = next;
  }
  return root;
}

namespace portable {

ML_INLINE float trunc(float x) {
  if (!__builtin_is_constant_evaluated()) {
    return __builtin_elementwise_trunc(x);
  }
  return magnitude(x) < 0x1p23f ? with_sign_of(float(int(x)), x) : x;
}
ML_INLINE float floor(float x) {
  if (!__builtin_is_constant_evaluated()) {
    return __builtin_elementwise_floor(x);
  }
  return trunc(x) > x ? trunc(x) - 1 : trunc(x);
}
ML_INLINE float ceil(float x) {
  if (!__builtin_is_constant_evaluated()) {
    return __builtin_elementwise_ceil(x);
  }
  return trunc(x) < x ? trunc(x) + 1 : trunc(x);
}
ML_INLINE float rint(float x) {
  if (!__builtin_is_constant_evaluated()) {
    return __builtin_elementwise_roundeven(x);
  }
  const float size = magnitude(x);
  return size < 0x1p23f ? with_sign_of(size + 0x1p23f - 0x1p23f, x) : x;
}

ML_INLINE float divide(float x, float y) { return x / y; }
ML_INLINE float sqrt(float x) {
  return __builtin_is_constant_evaluated() ? float(wide_sqrt(x))
                                           : __builtin_elementwise_sqrt(x);
}
ML_INLINE float rsqrt(float x) { return float(1 / wide_sqrt(x)); }

/// Steps down stop 24 bits short of the denormals, so only the last one rounds.
ML_INLINE float ldexp(float x, int k) {
  if (__builtin_expect(k >= -126 && k <= 127, 1)) {
    return x * power_of_two(k);
  }
  const auto step = [&] {
    const int part = k > 127 ? 127 : k < -126 ? -102 : 0;
    x *= power_of_two(part);
    k -= part;
  };
  step();
  step();
  return x * power_of_two(k > 127 ? 127 : k < -126 ? -126 : k);
}

/// Each turn takes up to 28 bits of the quotient, and is exact.
ML_INLINE float fmod(float x, float y) {
  const double size = magnitude(y);
  double rest = magnitude(x);
  if (!(size > 0 && rest < float_infinity)) {
    return float_nan;
  }
  while (rest >= size) {
    const long spare = exponent_of(rest) - exponent_of(size) - 27;
    const double step = size * wide_power_of_two(spare > 0 ? spare : 0);
    rest -= int(rest / step) * step;
    rest += rest < 0 ? step : 0;
  }
  return with_sign_of(float(rest), x);
}

}  // namespace portable
}  // namespace __ml
