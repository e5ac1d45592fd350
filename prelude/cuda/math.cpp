// CUDA's math. It builds on the hardware's approximations, and keeps to floats
// on every common path, since most GPUs are slow with doubles.
#include "../math.h"

#include "../math/portable.h"

namespace __ml {
namespace {

float fma(float x, float y, float z) {
  return __builtin_elementwise_fma(x, y, z);
}

/// The integer nearest to x, but no further out than a normal float's exponent,
/// plus float_rounder.
float rounded_exponent(float x) {
  return __builtin_fminf(__builtin_fmaxf(x, -126.0f), 127.0f) + float_rounder;
}

/// 2^(n + rest), where `rounded` is n + float_rounder.
float scaled_exp2(float rest, float rounded) {
  return __nvvm_ex2_approx_ftz_f(rest) *
         float_with_bits((bits_of(rounded) + 127) << 23);
}

/// 2^(x scale). Both parts of the scale must be positive, for an infinite x.
__attribute__((always_inline)) float exp2_of_product(float x, double scale) {
  const float high = float(scale), low = float(scale - high);
  const float rounded = rounded_exponent(x * high);
  return scaled_exp2(fma(x, low, fma(x, high, float_rounder - rounded)),
                     rounded);
}

/// A sum that has not been rounded.
struct Sum {
  float high;
  float low;
};

/// log2(x) to some 30 bits, by the series of 2 atanh(s) with s = f / (2 + f).
Sum long_log2(float x) {
  constexpr float scale = float(2 * log2_e);
  constexpr float scale_low = float(2 * log2_e - scale);
  const auto [f, exponent] = factor(x);
  const float inverse = __nvvm_rcp_approx_ftz_f(2 + f);
  const float s = f * inverse, z = s * s;
  const float s_low = inverse * fma(-s, f, fma(-2, s, f));
  const float series = z * polynomial(z, 0x1.555554p-2, 0x1.999a7cp-3,
                                      0x1.243874p-3, 0x1.e3063cp-4);
  const float high = fma(s, scale, exponent);
  const float low =
      fma(s, scale, exponent - high) +
      fma(fma(s, series, fma(s_low, z, s_low)), scale, s * scale_low);
  const float sum = high + low;
  return {logarithm_or_special(x, sum), low - (sum - high)};
}

/// An angle as `rest`, of at most pi / 4, and a count of quarter turns.
struct Quadrant {
  float rest;
  unsigned count;
};

/// Kept out of line, for it is long and seldom runs.
__attribute__((noinline)) Quadrant quadrant_of_large(float size) {
  const HalfTurns angle = half_turns(size);
  const double rounded =
      2 * (angle.high + angle.middle + angle.low) + double_rounder;
  const double nearest = (rounded - double_rounder) / 2;
  return {float(((angle.high - nearest) + angle.middle + angle.low) * pi),
          unsigned(__builtin_bit_cast(unsigned long, rounded))};
}

/// For an angle from 0 up. The three constants add up to pi / 2.
Quadrant quadrant_of(float size) {
  if (__builtin_expect(size > 0x1p16f, 0)) {
    return quadrant_of_large(size);
  }
  const float rounded = fma(size, float(2 / pi), float_rounder);
  const float n = rounded - float_rounder;
  return {fma(n, 0x1.ee59dap-50f,
              fma(n, 0x1.777a5cp-25f, fma(n, -0x1.921fb6p0f, size))),
          bits_of(rounded)};
}

/// For an angle from 0 up that is given in half turns.
Quadrant quadrant_of_half_turns(float size) {
  const float x = size < 0x1p24f ? size : size * 0.0f;
  const float n = portable::rint(2 * x);
  return {fma(n, -0.5f, x) * float(pi), unsigned(x == x ? n : 0.0f)};
}

/// The sine of an angle, `quarters` further on. Zeros are positive.
float sine_of(Quadrant angle, unsigned quarters) {
  const unsigned count = angle.count + quarters;
  const float t = angle.rest, z = t * t;
  const float sine = fma(
      t * z, polynomial(z, -0x1.555544p-3, 0x1.1106f6p-7, -0x1.9929ecp-13), t);
  const float cosine =
      polynomial(z, 1., -0.5, 0x1.55553cp-5, -0x1.6c07e2p-10, 0x1.990ed8p-16);
  const float result = count & 1 ? cosine : sine;
  return count & 2 ? 0.0f - result : result;
}

float tangent_of(Quadrant angle) {
  return sine_of(angle, 0) / sine_of(angle, 1);
}

}  // namespace
}  // namespace __ml

using namespace __ml;

float __msl_exp(float x) { return exp2_of_product(x, log2_e); }
float __msl_exp2(float x) { return __nvvm_ex2_approx_f(x); }
float __msl_exp10(float x) { return exp2_of_product(x, log2_10); }

float __msl_powr(float x, float y) {
  const Sum logarithm = long_log2(x);
  const float high = y * logarithm.high;
  const float low = fma(y, logarithm.low, fma(y, logarithm.high, -high));
  const float rounded = rounded_exponent(high);
  return scaled_exp2(
      (high - (rounded - float_rounder)) + (magnitude(high) < 200 ? low : 0.0f),
      rounded);
}
float __msl_pow(float x, float y) {
  return signed_power(x, y, __msl_powr(magnitude(x), y));
}

float __msl_tanh(float x) {
  const float size = magnitude(x), z = x * x;
  const float grown = __nvvm_ex2_approx_ftz_f(size * float(2 * log2_e));
  const float series =
      fma(size * z,
          polynomial(z, -0x1.55553ep-2, 0x1.1109dcp-3, -0x1.b89edap-5,
                     0x1.54e01cp-6, -0x1.830c06p-8),
          size);
  return with_sign_of(
      size < 0.6f ? series : fma(-2, __nvvm_rcp_approx_ftz_f(grown + 1), 1), x);
}

float __msl_sin(float x) {
  return times_sign_of(sine_of(quadrant_of(magnitude(x)), 0), x);
}
float __msl_cos(float x) { return sine_of(quadrant_of(magnitude(x)), 1); }
float __msl_tan(float x) {
  return times_sign_of(tangent_of(quadrant_of(magnitude(x))), x);
}
float __msl_sinpi(float x) {
  return times_sign_of(sine_of(quadrant_of_half_turns(magnitude(x)), 0), x);
}
float __msl_cospi(float x) {
  return sine_of(quadrant_of_half_turns(magnitude(x)), 1);
}
float __msl_tanpi(float x) {
  return times_sign_of(tangent_of(quadrant_of_half_turns(magnitude(x))), x);
}

/// One step of third order on the exact error, which rounds correctly.
float __msl_rsqrt(float x) {
  const float root = __nvvm_rsqrt_approx_f(x);
  const float product = x * root;
  const float error =
      fma(-fma(x, root, -product), root, fma(-product, root, 1));
  return error == error ? fma(root * fma(error, 0.375f, 0.5f), error, root)
                        : root;
}

/// A short quotient is right, or one too high.
float __msl_fmod(float x, float y) {
  const float size = magnitude(y);
  const float quotient = portable::trunc(magnitude(x) / size);
  if (__builtin_expect(!(quotient < 0x1p23f && size < float_infinity), 0)) {
    return portable::fmod(x, y);
  }
  const float rest = fma(-quotient, size, magnitude(x));
  return with_sign_of(rest < 0 ? rest + size : rest, x);
}

ML_PORTABLE_1(log, log)
ML_PORTABLE_1(log2, log2)
ML_PORTABLE_1(log10, log10)
ML_PORTABLE_1(sqrt, sqrt)
ML_PORTABLE_2(divide, divide)
ML_PORTABLE_1(asin, asin)
ML_PORTABLE_1(acos, acos)
ML_PORTABLE_1(atan, atan)
ML_PORTABLE_2(atan2, atan2)
ML_PORTABLE_1(sinh, sinh)
ML_PORTABLE_1(cosh, cosh)
ML_PORTABLE_1(asinh, asinh)
ML_PORTABLE_1(acosh, acosh)
ML_PORTABLE_1(atanh, atanh)

float __msl_fast_exp(float x) { return __nvvm_ex2_approx_f(x * float(log2_e)); }
float __msl_fast_exp2(float x) { return __nvvm_ex2_approx_f(x); }
float __msl_fast_exp10(float x) {
  return __nvvm_ex2_approx_f(x * float(log2_10));
}
float __msl_fast_log10(float x) {
  return __nvvm_lg2_approx_f(x) * float(1 / log2_10);
}
float __msl_fast_powr(float x, float y) {
  return __nvvm_ex2_approx_f(y * __nvvm_lg2_approx_f(x));
}
float __msl_fast_sqrt(float x) { return __nvvm_sqrt_approx_f(x); }
float __msl_fast_divide(float x, float y) { return __nvvm_div_approx_f(x, y); }
float __msl_fast_sin(float x) { return __nvvm_sin_approx_f(x); }
float __msl_fast_cos(float x) { return __nvvm_cos_approx_f(x); }
float __msl_fast_tan(float x) {
  return __msl_fast_divide(__msl_fast_sin(x), __msl_fast_cos(x));
}

/// The instruction alone may be over MSL's 2 units, so one Newton step follows.
float __msl_fast_rsqrt(float x) {
  const float root = __nvvm_rsqrt_approx_f(x);
  const float error = fma(-x * root, root, 1);
  return error == error ? fma(0.5f * root, error, root) : root;
}
