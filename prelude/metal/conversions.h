// Conversions with MSL's meaning, and the types of `?:`.

namespace __ml {

/// Toward zero, to the nearest value that T holds. NaN gives 0.
template <class T>
ML_CONSTEXPR T saturate_to(float x) {
#ifdef __METALLOID_CUDA__
  if (!__builtin_is_constant_evaluated()) {
    if constexpr (sizeof(T) == 8) {
      return x != x        ? T(0)
             : has_sign<T> ? T(::__float2ll_rz(x))
                           : T(::__float2ull_rz(x));
    } else if constexpr (sizeof(T) == 4) {
      return has_sign<T> ? T(::__float2int_rz(x)) : T(::__float2uint_rz(x));
    } else {
      const int whole = ::__float2int_rz(x);
      return T(::min(::max(whole, int(lowest<T>)), int(highest<T>)));
    }
  }
#endif
  constexpr float low = float(lowest<T>);
  constexpr float past_high = 2 * float(highest<T> / 2 + 1);
#ifdef __METALLOID_CPU__
  ::__rt::note_conversion((x >= past_high) | ((x < low) & (x <= low - 1)), x);
#endif
  const T whole = T(x < past_high ? (x > low ? x : low) : 0.0f);
  return x >= past_high ? highest<T> : whole;
}

template <class T, class X>
ML_CONSTEXPR T convert(X x) {
  if constexpr (Integer<T> && !same<T, bool> && Floating<X>) {
    return saturate_to<T>(float(x));
  } else {
    return (T)x;
  }
}

template <class T>
constexpr bool is_reference = false;
template <class T>
constexpr bool is_reference<T&> = true;
template <class T>
constexpr bool is_reference<T&&> = true;

template <class T, class X>
concept CastByValue = Number<bare_t<X>> && !is_reference<T>;
template <class T, class X>
concept CastByReference = !CastByValue<T, X>;

// A number goes by value, since a reference cannot bind a bit-field.
template <class T, class X>
  requires CastByValue<T, X>
ML_CONSTEXPR bare_t<T> cast(X x) {
  return convert<bare_t<T>>(x);
}
template <class T, class X>
  requires CastByReference<T, X>
ML_CONSTEXPR T cast(X&& x) {
  return (T) static_cast<X&&>(x);
}

template <class A, class B, class X = bare_t<A>, class Y = bare_t<B>>
struct arm {
  using type = A;
};
template <class X, class Y>
concept MixedNarrow =
    differs<X, Y> && Number<X> && Number<Y> && (Narrow<X> || Narrow<Y>);
template <class A, class B, class X, class Y>
  requires MixedNarrow<X, Y>
struct arm<A, B, X, Y> {
  using type = mixed_t<X, Y>;
};
template <class A, class B, Integer X, class Y>
struct arm<A, B, X, Y*> {
  using type = Y*;
};
template <class A, class B, Integer X, class Y, unsigned long N>
struct arm<A, B, X, Y[N]> {
  using type = decltype(+instance<B>());
};
template <class X, class Y>
concept MixedPacking = Packed<X> && same<typename X::__vector, Y>;
template <class A, class B, class X, class Y>
  requires MixedPacking<X, Y>
struct arm<A, B, X, Y> {
  using type = Y;
};

template <class A, class B>
using arm_t = typename arm<A, B>::type;
template <class A, class B>
using common_t =
    decltype(true ? instance<arm_t<A, B>>() : instance<arm_t<B, A>>());

}  // namespace __ml

template <class T, class X>
ML_CONSTEXPR __ml::bare_t<T> as_type(X x) {
  static_assert(sizeof(T) == sizeof(X), "as_type needs two types of one size");
  return __builtin_bit_cast(__ml::bare_t<T>, x);
}

namespace metal {
using __msl::as_type;
}  // namespace metal
