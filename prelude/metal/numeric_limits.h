// <metal_limits>. Libraries add their own types by specialising
// _numeric_limits_impl, as Apple's headers let them.

namespace metal {

enum float_round_style {
  round_indeterminate = -1,
  round_toward_zero,
  round_to_nearest,
  round_toward_infinity,
  round_toward_neg_infinity,
};

enum float_denorm_style {
  denorm_indeterminate = -1,
  denorm_absent,
  denorm_present,
};

}  // namespace metal

namespace __ml {

template <bool Specialized, bool Float>
struct limit_flags {
  static constexpr constant bool is_specialized = Specialized;
  static constexpr constant bool is_bounded = Specialized;
  static constexpr constant bool is_integer = Specialized && !Float;
  static constexpr constant bool is_exact = Specialized && !Float;
  static constexpr constant bool is_signed = Float;
  static constexpr constant bool is_modulo = false;
  static constexpr constant bool is_iec559 = false;
  static constexpr constant bool has_infinity = Float;
  static constexpr constant bool has_quiet_NaN = Float;
  static constexpr constant bool has_signaling_NaN = false;
  static constexpr constant bool has_denorm_loss = false;
  static constexpr constant bool traps = false;
  static constexpr constant bool tinyness_before = false;
  static constexpr constant metal::float_denorm_style has_denorm =
      Float ? metal::denorm_present : metal::denorm_absent;
  static constexpr constant metal::float_round_style round_style =
      Float ? metal::round_to_nearest : metal::round_toward_zero;
  static constexpr constant int radix = Specialized ? 2 : 0;
};

template <class T, bool Specialized>
struct zero_limits : limit_flags<Specialized, false> {
  static constexpr constant int digits = 0, digits10 = 0, max_digits10 = 0;
  static constexpr constant int min_exponent = 0, min_exponent10 = 0;
  static constexpr constant int max_exponent = 0, max_exponent10 = 0;
  static constexpr T min() { return T(); }
  static constexpr T max() { return T(); }
  static constexpr T lowest() { return T(); }
  static constexpr T epsilon() { return T(); }
  static constexpr T round_error() { return T(); }
  static constexpr T infinity() { return T(); }
  static constexpr T quiet_NaN() { return T(); }
  static constexpr T signaling_NaN() { return T(); }
  static constexpr T denorm_min() { return T(); }
};

template <class T, class E = element_t<T>, bool IsInteger = __is_integral(E),
          bool IsFloat = __is_floating_point(E)>
struct limits : zero_limits<T, false> {};

template <class T, class E>
struct limits<T, E, true, false> : zero_limits<T, true> {
  static constexpr constant bool is_signed = __is_signed(E);
  static constexpr constant bool is_modulo = !is_signed && !__is_same(E, bool);
  static constexpr constant int digits =
      __is_same(E, bool) ? 1 : sizeof(E) * 8 - is_signed;
  static constexpr constant int digits10 = digits * 301 / 1000;
  static constexpr T min() { return __ml::lowest<E>; }
  static constexpr T max() { return highest<E>; }
  static constexpr T lowest() { return __ml::lowest<E>; }
};

template <class T, class E>
struct limits<T, E, false, true> : limit_flags<true, true> {
  static constexpr constant int digits = sizeof(E) == 8       ? 53
                                         : sizeof(E) == 4     ? 24
                                         : __is_same(E, half) ? 11
                                                              : 8;
  static constexpr constant int digits10 = (digits - 1) * 301 / 1000;
  static constexpr constant int max_digits10 = digits * 301 / 1000 + 2;
  static constexpr constant int max_exponent = digits == 53   ? 1024
                                               : digits == 11 ? 16
                                                              : 128;
  static constexpr constant int min_exponent = 3 - max_exponent;
  static constexpr constant int max_exponent10 = max_exponent * 301 / 1000;
  static constexpr constant int min_exponent10 =
      (min_exponent - 1) * 301 / 1000;

  static constexpr T min() { return power<min_exponent - 1>; }
  static constexpr T max() { return largest; }
  static constexpr T lowest() { return E(-largest); }
  static constexpr T epsilon() { return power<1 - digits>; }
  static constexpr T round_error() { return power<-1>; }
  static constexpr T infinity() { return E(float_infinity); }
  static constexpr T quiet_NaN() { return E(float_nan); }
  static constexpr T signaling_NaN() { return quiet_NaN(); }
  static constexpr T denorm_min() {
    return E(power<min_exponent - 1> * power<1 - digits>);
  }

 private:
  template <int Exponent>
  static constexpr E power = E(wide_power_of_two(Exponent));
  static constexpr E largest = E((2 - wide_power_of_two(1 - digits)) *
                                 wide_power_of_two(max_exponent - 1));
};

}  // namespace __ml

namespace metal {

struct _fp_numeric_limits_impl_base : __ml::limit_flags<true, true> {};

template <class T, class = void>
struct _numeric_limits_impl : __ml::limits<T> {};

template <class T>
struct numeric_limits : _numeric_limits_impl<__ml::bare_t<T>> {};

}  // namespace metal
