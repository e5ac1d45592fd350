// How a function of scalars gets the rest of its overloads.
//
// Apple declares one plain overload for each scalar and vector type, so a
// user's template of the same name loses to them. Here scalars have plain
// overloads too, and vectors a template that is more specialised than `f(T)`.
// Mixed arguments go to a variadic template, which loses to every other exact
// match. bfloat has no overloads: it converts to float, and libraries add their
// own.

namespace __ml {

template <class A, class B>
auto shared_value() {
  if constexpr (Vector<A>) {
    return typename A::__vector();
  } else if constexpr (Vector<B>) {
    return typename B::__vector();
  } else if constexpr (__is_enum(A) || __is_enum(B)) {
    return mixed_t<choose_t<__is_enum(A), int, A>,
                   choose_t<__is_enum(B), int, B>>();
  } else {
    return mixed_t<A, B>();
  }
}

/// The one type to which a call's arguments are converted.
template <class First, class... Rest>
struct shared {
  using type = decltype(shared_value<First, First>());
};
template <class A, class B, class... Rest>
struct shared<A, B, Rest...> : shared<decltype(shared_value<A, B>()), Rest...> {
};
template <class... A>
using shared_t = typename shared<A...>::type;

template <class... A>
concept Mixed =
    (sizeof...(A) > 0) && ((Number<A> || Vector<A>) && ...) &&
    (differs<A, shared_t<A...>> || ...) && (Converts<A, shared_t<A...>> && ...);

/// Mixed arguments for a function that has no integer overloads.
template <class... A>
concept MixedFloats = Mixed<A...> && Floating<element_t<shared_t<A...>>>;

}  // namespace __ml

#define ML_PARAMETERS_1(T) T x
#define ML_PARAMETERS_2(T) T x, T y
#define ML_PARAMETERS_3(T) T x, T y, T z
#define ML_ARGUMENTS_1(T) T(x)
#define ML_ARGUMENTS_2(T) T(x), T(y)
#define ML_ARGUMENTS_3(T) T(x), T(y), T(z)

/// Vectors and mixed arguments, for a function of `count` arguments of one
/// type.
#define ML_LIFT(name, count, Element, Arguments)                            \
  template <Element T, int N>                                               \
  ML_CONSTEXPR __ml::vector_t<T, N> name(                                   \
      ML_PARAMETERS_##count(__vectors::vector<T[N]>)) {                     \
    return __ml::map_in_loop<T, N>([](auto... each)                         \
                                       ML_ALWAYS { return name(each...); }, \
                                   ML_ARGUMENTS_##count());                 \
  }                                                                         \
  ML_MIXED(name, Arguments)

// The result is deduced, since Clang 14 works out a written one before it
// checks the constraint.
#define ML_MIXED(name, Arguments)                                     \
  template <class... A>                                               \
    requires Arguments<A...>                                          \
  ML_CONSTEXPR auto name(A... each) {                                 \
    return __ml::shared_t<A...>(name(__ml::shared_t<A...>(each)...)); \
  }

#define ML_SCALAR(T, name, count, ...)            \
  ML_CONSTEXPR T name(ML_PARAMETERS_##count(T)) { \
    return static_cast<T>(__VA_ARGS__);           \
  }

#define ML_FLOAT_AND_HALF(name, count, ...)  \
  ML_SCALAR(float, name, count, __VA_ARGS__) \
  ML_SCALAR(half, name, count, name(ML_ARGUMENTS_##count(float)))

/// Every overload of a floating-point function, from its value for floats x, y,
/// z.
#define ML_FLOAT_FUNCTION(name, count, ...)   \
  ML_FLOAT_AND_HALF(name, count, __VA_ARGS__) \
  ML_LIFT(name, count, __ml::Floating, __ml::MixedFloats)

#define ML_FOR_EACH_INTEGER(F, ...) \
  F(char, __VA_ARGS__)              \
  F(signed char, __VA_ARGS__)       \
  F(unsigned char, __VA_ARGS__)     \
  F(short, __VA_ARGS__)             \
  F(unsigned short, __VA_ARGS__)    \
  F(int, __VA_ARGS__)               \
  F(unsigned, __VA_ARGS__)          \
  F(long, __VA_ARGS__)              \
  F(unsigned long, __VA_ARGS__)

#define ML_INTEGERS(...) ML_FOR_EACH_INTEGER(ML_SCALAR, __VA_ARGS__)

/// Every overload of an integer function, from its value for x, y, z.
#define ML_INTEGER_FUNCTION(name, count, ...) \
  ML_INTEGERS(name, count, __VA_ARGS__)       \
  ML_LIFT(name, count, __ml::Integer, __ml::Mixed)

// A function is declared in `precise`, and then given its other two names.
#define ML_EXPORT(name) \
  using precise::name;  \
  namespace fast {      \
  using precise::name;  \
  }
