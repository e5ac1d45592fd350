// The elementary functions without a branch or a table, so that the host
// compiler can vectorise a loop that calls them. CUDA uses them in constant
// expressions. The polynomials are Taylor series, cut where the next term no
// longer shows.

namespace __ml {

constexpr double pi = 3.14159265358979323846;
constexpr double ln_2 = 0.69314718055994530942;
constexpr double log2_e = 1.44269504088896340736;
constexpr double log2_10 = 3.32192809488736234787;

// ln 2 in two parts. The first is short, so its product with an exponent is
// exact.
constexpr float ln_2_high = 0x1.62ep-1f;
constexpr float ln_2_low = float(ln_2 - 0x1.62ep-1);

// Adding one of these rounds to an integer, and leaves it in the low bits.
constexpr float float_rounder = 0x1.8p23f;
constexpr double double_rounder = 0x1.8p52;

ML_CONSTEXPR float magnitude(float x) {
  return float_with_bits(bits_of(x) & 0x7fffffff);
}
ML_CONSTEXPR float with_sign_of(float x, float sign) {
  return float_with_bits((bits_of(x) & 0x7fffffff) |
                         (bits_of(sign) & 0x80000000));
}
/// x, negated if `sign` has its sign bit set.
ML_CONSTEXPR float times_sign_of(float x, float sign) {
  return float_with_bits(bits_of(x) ^ (bits_of(sign) & 0x80000000));
}

/// c0 + c1 x + c2 x^2 + ...
template <class T, class... Rest>
ML_CONSTEXPR T polynomial(T x, double c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return T(c0);
  } else {
    return polynomial(x, rest...) * x + T(c0);
  }
}

/// e^r - 1, for |r| up to ln(2) / 2.
template <class T>
ML_CONSTEXPR T small_expm1(T r) {
  return r + r * r *
                 polynomial(r, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720,
                            1. / 5040);
}

/// e^r 2^n, where `rounded` is n + float_rounder. Two factors reach denormals
/// and infinity with one rounding.
ML_CONSTEXPR float scaled_exp(float r, float rounded) {
  const int n = int(bits_of(rounded) - bits_of(float_rounder));
  const int first = n >> 1;
  return (1 + small_expm1(r)) * float_with_bits(unsigned(first + 127) << 23) *
         float_with_bits(unsigned(n - first + 127) << 23);
}

ML_CONSTEXPR float portable_exp(float x) {
  // Processors are slow to underflow, and exp(-inf) is common.
  const bool vanishes = x < -104.0f;
  const float t = vanishes ? 0.0f : x > 89.0f ? 89.0f : x;
  const float rounded = t * float(log2_e) + float_rounder;
  const float n = rounded - float_rounder;
  const float result = scaled_exp(t - n * ln_2_high - n * ln_2_low, rounded);
  return vanishes ? 0.0f : result;
}

/// 2^x within 2 units in the last place, in half the steps. Results that would
/// be denormal are 0. The coefficients are a minimax fit from 0 to 1.
ML_CONSTEXPR float rough_exp2(float x) {
  const float above = -126.9f > x ? -126.9f : x;
  const float t = 128.0f < above ? 128.0f : above;
  // Ties go to even, so 0 and 128 are their own whole parts.
  const float rounded = (t - 0.5f) + float_rounder;
  return polynomial(t - (rounded - float_rounder), 1., 0x1.62e4bap-1,
                    0x1.ebdb56p-3, 0x1.c91ce6p-5, 0x1.277852p-7,
                    0x1.e97502p-10) *
         float_with_bits((bits_of(rounded) + 127) << 23);
}

ML_CONSTEXPR float portable_exp2(float x) {
  const bool vanishes = x < -150.0f;
  const float t = vanishes ? 0.0f : x > 128.0f ? 128.0f : x;
  const float rounded = t + float_rounder;
  const float result =
      scaled_exp((t - (rounded - float_rounder)) * float(ln_2), rounded);
  return vanishes ? 0.0f : result;
}

/// 2^x to well beyond a float's precision, over a float's range.
ML_CONSTEXPR double wide_exp2(double x) {
  const double t = x < -200 ? -200 : x > 200 ? 200 : x;
  const double rounded = t + double_rounder;
  const double r = (t - (rounded - double_rounder)) * ln_2;
  const unsigned long scale =
      (__builtin_bit_cast(unsigned long, rounded) + 1023) << 52;
  return (1 + small_expm1(r)) * __builtin_bit_cast(double, scale);
}

ML_CONSTEXPR float portable_tanh(float x) {
  const float size = magnitude(x);
  const float t = 2 * (size > 10.0f ? 10.0f : size);
  const float rounded = t * float(log2_e) + float_rounder;
  const float n = rounded - float_rounder;
  const float scale = float_with_bits((bits_of(rounded) + 127) << 23);
  const float grown =
      scale * small_expm1(t - n * ln_2_high - n * ln_2_low) + (scale - 1);
  return with_sign_of(grown / (grown + 2), x);
}

/// A positive x as (1 + excess) 2^exponent, with 1 + excess within sqrt(2)
/// of 1.
struct Factored {
  float excess;
  float exponent;
};

ML_CONSTEXPR Factored factor(float x) {
  const bool is_denormal = x < 0x1p-126f;
  const unsigned bits = bits_of(x * (is_denormal ? 0x1p23f : 1.0f));
  const int exponent = int(bits - bits_of(0.70710678f)) >> 23;
  return {float_with_bits(bits - (unsigned(exponent) << 23)) - 1,
          float(exponent) - (is_denormal ? 23.0f : 0.0f)};
}

/// ln(1 + f), by the series of 2 atanh(s) with s = f / (2 + f).
ML_CONSTEXPR float small_log1p(float f) {
  const float s = f / (2 + f);
  const float z = s * s;
  return f - s * (f - z * polynomial(z, 2. / 3, 2. / 5, 2. / 7, 2. / 9));
}

/// `usual`, unless x is a special value of the logarithm.
template <class T>
ML_CONSTEXPR T logarithm_or_special(float x, T usual) {
  const float special = x == 0 ? -float_infinity : x < 0 ? float_nan : x;
  return (x > 0) & (x < float_infinity) ? usual : T(special);
}

ML_CONSTEXPR float portable_log(float x) {
  const Factored p = factor(x);
  return logarithm_or_special(
      x,
      p.exponent * ln_2_high + (small_log1p(p.excess) + p.exponent * ln_2_low));
}

ML_CONSTEXPR float portable_log2(float x) {
  const Factored p = factor(x);
  return logarithm_or_special(
      x, p.exponent + small_log1p(p.excess) * float(log2_e));
}

ML_CONSTEXPR double wide_log2(float x) {
  const Factored p = factor(x);
  const double s = p.excess / (2.0 + p.excess);
  const double series =
      polynomial(s * s, 2., 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13);
  return logarithm_or_special(x, p.exponent + s * series * log2_e);
}

ML_CONSTEXPR float portable_pow(float x, float y) {
  const float size = magnitude(x);
  const float power = float(wide_exp2(y * wide_log2(size)));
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

/// An angle over pi, less some even integer, as a sum that has not been
/// rounded.
struct HalfTurns {
  double high;
  double middle;
  double low;
};

ML_CONSTEXPR double less_even_integer(double x) {
  return x - ((x + 2 * double_rounder) - 2 * double_rounder);
}

/// x / pi for any x from 0 up. A float times 28 bits of 1 / pi is exact in a
/// double. The bits before the chosen ones would only add even integers.
ML_CONSTEXPR HalfTurns half_turns(float angle) {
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
ML_CONSTEXPR HalfTurns exact_half_turns(float x) {
  return {x < 0x1p30f ? x : x * 0.0f, 0, 0};
}

/// sin(pi (angle + phase)). A phase of 0.5 gives the cosine.
ML_CONSTEXPR double wide_sine(HalfTurns angle, double phase) {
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

ML_CONSTEXPR float sine(HalfTurns size, float sign) {
  return times_sign_of(float(wide_sine(size, 0)), sign);
}
ML_CONSTEXPR float cosine(HalfTurns size) {
  return float(wide_sine(size, 0.5));
}
ML_CONSTEXPR float tangent(HalfTurns size, float sign) {
  return times_sign_of(float(wide_sine(size, 0) / wide_sine(size, 0.5)), sign);
}

// The rest serve constant expressions alone.

constexpr double constant_sqrt(double x) {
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

constexpr double constant_atan2(double y, double x) {
  if (y == 0) {
    return bits_of(float(x)) >> 31 ? with_sign_of(float(pi), float(y)) : y;
  }
  if (x < 0) {
    return (y > 0 ? pi : -pi) - constant_atan2(y, -x);
  }
  for (int halving = 0; halving < 4; ++halving) {
    x += constant_sqrt(x * x + y * y);
  }
  const double t = y / x;
  return 16 * t * polynomial(t * t, 1., -1. / 3, 1. / 5, -1. / 7, 1. / 9);
}

constexpr double constant_log(double x) {
  const float high = float(x);
  return wide_log2(high) * ln_2 + (x - high) / high;
}

constexpr double constant_sinh(double x) {
  const double grown = wide_exp2(x * log2_e);
  return x * x < 0.1 ? (small_expm1(x) - small_expm1(-x)) / 2
                     : (grown - 1 / grown) / 2;
}

constexpr double constant_asinh(double x) {
  return x < 0      ? -constant_asinh(-x)
         : x < 1e-4 ? x
                    : constant_log(x + constant_sqrt(x * x + 1));
}

constexpr double constant_fmod(double x, double y) {
  const double size = magnitude(float(y));
  double rest = magnitude(float(x));
  for (double step = size * 0x1p280; size > 0 && step >= size; step /= 2) {
    rest -= rest >= step ? step : 0;
  }
  return size > 0 ? with_sign_of(float(rest), float(x)) : float_nan;
}

constexpr float constant_trunc(float x) {
  return magnitude(x) < 0x1p23f ? with_sign_of(float(int(x)), x) : x;
}

constexpr float constant_rint(float x) {
  const float size = magnitude(x);
  return size < 0x1p23f ? with_sign_of(size + 0x1p23f - 0x1p23f, x) : x;
}

}  // namespace __ml
