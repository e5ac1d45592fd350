// Conversions with MSL's meaning.

namespace __ml {

/// Toward zero, to the nearest value that T holds. NaN gives 0.
template <class T, class F>
ML_CONSTEXPR T saturate_to(F x) {
#ifdef __METALLOID_CUDA__
  if (same<F, float> && !__builtin_is_constant_evaluated()) {
    if constexpr (sizeof(T) == 8) {
      return x != x        ? T(0)
             : has_sign<T> ? T(::__float2ll_rz(x))
                           : T(::__float2ull_rz(x));
    } else if constexpr (sizeof(T) == 4) {
      return has_sign<T> ? T(::__float2int_rz(x)) : T(::__float2uint_rz(x));
    } else {
      const int whole = ::__float2int_rz(x);
      // To name min or max would bring the library's vectors into every kernel.
      const int raised = whole < lowest<T> ? lowest<T> : whole;
      return T(raised > highest<T> ? highest<T> : raised);
    }
  }
#endif
  constexpr F low = F(lowest<T>);
  constexpr F past_high = 2 * F(highest<T> / 2 + 1);
#ifdef __METALLOID_CPU__
  ::__rt::note_conversion((x >= past_high) | ((x < low) & (x <= low - 1)), x);
#endif
  const T whole = T(x < past_high ? (x > low ? x : low) : 0.0f);
  return x >= past_high ? highest<T> : whole;
}

template <class T>
concept Saturating = Integer<T> && differs<T, bool>;

template <class T, class X>
ML_CONSTEXPR T convert(X x) {
  if constexpr (Saturating<T> && Floating<X>) {
    return saturate_to<T>(choose_t<same<X, double>, double, float>(x));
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

// Where C++ would convert implicitly, the front end writes `(into_t<T>(), x)`.
// Unless T is an integer and x is floating, that is the built-in comma, which
// gives x as it is: a bit-field, an lvalue or a temporary.
template <class T>
struct Into {
  template <Floating X>
  friend ML_CONSTEXPR T operator,(Into, X x) {
    return convert<T>(x);
  }
};
template <class T>
using into_t = choose_t<Saturating<bare_t<T>>, Into<bare_t<T>>, void>;

#define ML_SATURATING_ASSIGNMENT(op)                               \
  template <class A>                                               \
  friend ML_CONSTEXPR A& operator op## = (A & a, FloatOperand b) { \
    a = convert<bare_t<A>>(a op b.value);                          \
    return a;                                                      \
  }

/// The right of `i += x`. A half has such operators of its own.
struct FloatOperand {
  float value;

  ML_SATURATING_ASSIGNMENT(+)
  ML_SATURATING_ASSIGNMENT(-)
  ML_SATURATING_ASSIGNMENT(*)
  ML_SATURATING_ASSIGNMENT(/)
};

struct Onto {
  template <same<float> X>
  friend ML_CONSTEXPR FloatOperand operator,(Onto, X x) {
    return {x};
  }
};
template <class T>
using onto_t = choose_t<Saturating<bare_t<T>>, Onto, void>;

}  // namespace __ml

template <class T, class X>
ML_CONSTEXPR __ml::bare_t<T> as_type(X x) {
  static_assert(sizeof(T) == sizeof(X), "as_type needs two types of one size");
  return __builtin_bit_cast(__ml::bare_t<T>, x);
}

namespace metal {
using __msl::as_type;
}  // namespace metal
