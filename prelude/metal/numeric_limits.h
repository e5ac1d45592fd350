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
  static constexpr bool is_specialized = Specialized;
  static constexpr bool is_bounded = Specialized;
  static constexpr bool is_integer = Specialized && !Float;
  static constexpr bool is_exact = Specialized && !Float;
  static constexpr bool is_signed = Float;
  static constexpr bool is_modulo = false;
  static constexpr bool is_iec559 = false;
  static constexpr bool has_infinity = Float;
  static constexpr bool has_quiet_NaN = Float;
  static constexpr bool has_signaling_NaN = false;
  static constexpr bool has_denorm_loss = false;
  static constexpr bool traps = false;
  static constexpr bool tinyness_before = false;
  static constexpr metal::float_denorm_style has_denorm =
      Float ? metal::denorm_present : metal::denorm_absent;
  static constexpr metal::float_round_style round_style =
      Float ? metal::round_to_nearest : metal::round_toward_zero;
  static constexpr int radix = Specialized ? 2 : 0;
};

template <class T, bool Specialized>
struct zero_limits : limit_flags<Specialized, false> {
  static constexpr int digits = 0, digits10 = 0, max_digits10 = 0;
  static constexpr int min_exponent = 0, min_exponent10 = 0;
  static constexpr int max_exponent = 0, max_exponent10 = 0;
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

template <class T, class E = element_t<T>>
struct limits : zero_limits<T, false> {};

template <class T, Integer E>
struct limits<T, E> : zero_limits<T, true> {
  static constexpr bool is_signed = has_sign<E>;
  static constexpr bool is_modulo = !is_signed && !same<E, bool>;
  static constexpr int digits = same<E, bool> ? 1 : sizeof(E) * 8 - is_signed;
  static constexpr int digits10 = digits * 301 / 1000;
  static constexpr T min() { return __ml::lowest<E>; }
  static constexpr T max() { return highest<E>; }
  static constexpr T lowest() { return __ml::lowest<E>; }
};

constexpr float power_of_two(int exponent) {
  return float_with_bits(exponent < -126 ? 1u << (exponent + 149)
                                         : unsigned(exponent + 127) << 23);
}

template <class T, Floating E>
struct limits<T, E> : limit_flags<true, true> {
  static constexpr int digits = sizeof(E) == 4         ? 24
                                : dtype_code<E>() == 9 ? 11
                                                       : 8;
  static constexpr int digits10 = (digits - 1) * 301 / 1000;
  static constexpr int max_digits10 = digits * 301 / 1000 + 2;
  static constexpr int max_exponent = digits == 11 ? 16 : 128;
  static constexpr int min_exponent = 3 - max_exponent;
  static constexpr int max_exponent10 = max_exponent * 301 / 1000;
  static constexpr int min_exponent10 = (min_exponent - 1) * 301 / 1000;

  static constexpr T min() {
    return value<bits_of(power_of_two(min_exponent - 1))>;
  }
  static constexpr T max() { return value<largest>; }
  static constexpr T lowest() { return value<largest | 0x80000000u>; }
  static constexpr T epsilon() {
    return value<bits_of(power_of_two(1 - digits))>;
  }
  static constexpr T round_error() { return value<bits_of(0.5f)>; }
  static constexpr T infinity() { return value<0x7f800000u>; }
  static constexpr T quiet_NaN() { return value<0x7fc00000u>; }
  static constexpr T signaling_NaN() { return quiet_NaN(); }
  static constexpr T denorm_min() {
    return value<bits_of(power_of_two(min_exponent - digits))>;
  }

 private:
  static constexpr unsigned largest =
      (unsigned(max_exponent + 127) << 23) - (1u << (24 - digits));
  // A constant, so that no conversion is left for run time.
  template <unsigned Bits>
  static constexpr E value = E(float_with_bits(Bits));
};

}  // namespace __ml

namespace metal {

struct _fp_numeric_limits_impl_base : __ml::limit_flags<true, true> {};

template <class T, class = void>
struct _numeric_limits_impl : __ml::limits<T> {};

template <class T>
struct numeric_limits : _numeric_limits_impl<__ml::bare_t<T>> {};

}  // namespace metal
