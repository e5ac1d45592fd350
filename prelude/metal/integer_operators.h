// Division that never traps and shifts whose count wraps. C++ lets no one
// overload operators on two integers, so the front end wraps the right operand.

namespace __ml {

/// b, or 1 where dividing a by b would trap.
template <class T>
ML_CONSTEXPR T safe_divisor(T a, T b) {
#ifdef __METALLOID_CPU__
  if constexpr (Integer<T>) {
    if constexpr (has_sign<T> && sizeof(T) >= 4) {
      ::__rt::note_division(b == 0, (b == -1) & (a == lowest<T>));
      return (b == 0) | ((b == -1) & (a == lowest<T>)) ? T(1) : b;
    } else {
      ::__rt::note_division(b == 0, false);
      return b == 0 ? T(1) : b;
    }
  }
#endif
  return b;
}

/// A count for shifting a T.
template <class T, class Count>
ML_CONSTEXPR unsigned wrapped_count(Count count) {
  return unsigned(count) & unsigned(sizeof(T) * 8 - 1);
}

/// The same for `a << count`, where the checker sees bits being lost.
template <class T, class Count>
ML_CONSTEXPR unsigned left_count(T a, Count count) {
#ifdef __METALLOID_CPU__
  ::__rt::note_shift(a, wrapped_count<T>(count));
#endif
  return wrapped_count<T>(count);
}

template <class T>
concept Wrapped = requires { typename T::__wrapped; };

template <class T>
concept Whole = Integer<T> || (__is_enum(T) && Converts<T, int>);

}  // namespace __ml

namespace __operands {

// The right operand is a bare template parameter, so that any operator that the
// user wrote for a class is more specialised than these. It is passed on as a
// temporary, so an operator that would change it fails to compile.
#define ML_WRAPPED_OPERATOR(op, integer_result)                      \
  template <class A, __ml::Wrapped B>                                \
  friend ML_CONSTEXPR auto operator op(A a, B b) {                   \
    if constexpr (__ml::Whole<A>) {                                  \
      using R = decltype(a op b.value);                              \
      return R(R(a) op integer_result);                              \
    } else {                                                         \
      return a op decltype(b.value)(b.value);                        \
    }                                                                \
  }                                                                  \
  template <class A, __ml::Wrapped B>                                \
  friend ML_CONSTEXPR decltype(auto) operator op## = (A && a, B b) { \
    if constexpr (__ml::Integer<__ml::bare_t<A>>) {                  \
      a = __ml::bare_t<A>(a op b);                                   \
      return a;                                                      \
    } else {                                                         \
      return static_cast<A&&>(a) op## = decltype(b.value)(b.value);  \
    }                                                                \
  }

struct division_operators {
  ML_WRAPPED_OPERATOR(/, __ml::safe_divisor(R(a), R(b.value)))
  ML_WRAPPED_OPERATOR(%, __ml::safe_divisor(R(a), R(b.value)))
};

struct shift_operators {
  ML_WRAPPED_OPERATOR(<<, __ml::left_count(R(a), b.value))
  ML_WRAPPED_OPERATOR(>>, __ml::wrapped_count<R>(b.value))
};

template <class T, class Operators>
struct right_operand {
  using __wrapped = void;
  T value;
  ML_CONSTEXPR operator T() const { return value; }
};

}  // namespace __operands

namespace __ml {

template <class B>
ML_CONSTEXPR auto divisor(B b) {
  if constexpr (Integer<B>) {
    return __operands::right_operand<B, __operands::division_operators>{b};
  } else {
    return b;
  }
}

template <class B>
ML_CONSTEXPR auto shift_count(B b) {
  if constexpr (Integer<B>) {
    return __operands::right_operand<B, __operands::shift_operators>{b};
  } else {
    return b;
  }
}

}  // namespace __ml
