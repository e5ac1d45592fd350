// How a function of scalars gets the rest of its overloads.
//
// Apple declares one plain overload for each scalar and vector type, and so do
// we. A user's template of the same name loses to them, and mixed arguments are
// as ambiguous as on a Mac. What those overloads leave out goes to a variadic
// template, which loses to every other exact match. bfloat has no overloads: it
// converts to float, and libraries add their own.

namespace __ml {

enum operand_kinds { floats = 1, integers = 2, numbers = floats | integers };

template <class... A>
struct first_vector {
  using type = void;
};
template <class First, class... Rest>
struct first_vector<First, Rest...>
    : choose_t<shape<First>::is_vector, bare<unpacked_t<First>>,
               first_vector<Rest...>> {};

template <operand_kinds Kinds, class... A>
constexpr auto other_operand() {
  using V = typename first_vector<A...>::type;
  using E = element_t<V>;
  if constexpr (!(__is_arithmetic(element_t<A>) && ...)) {
    return only_if<false, void>();
  } else if constexpr (shape<V>::is_vector) {
    constexpr bool is_plain = shape<V>::width >= 2 && shape<V>::width <= 4 &&
                              !one_of<E, int8_t, bfloat, double>;
    constexpr int kind = __is_floating_point(E) ? floats : integers;
    return only_if<!is_plain && (Kinds & kind) != 0 &&
                       (__is_convertible(A, V) && ...),
                   V>();
  } else if constexpr (one_of<double, A...>) {
    return only_if<Kinds != integers, double>();
  } else {
    // An integer overload would be as good a match for a bfloat as float's.
    return only_if<Kinds == numbers && one_of<bfloat, A...>, float>();
  }
}
/// The one type to which arguments are converted, if no plain overload is meant
/// for them: doubles, bfloats, and vectors of other widths or elements.
template <operand_kinds Kinds, class... A>
using other_operand_t = typename decltype(other_operand<Kinds, A...>())::type;

template <class Result, class F, class... A>
constexpr Result apply(F f, A... operands) {
  if constexpr (shape<Result>::is_vector) {
    return map<Result>(f, operands...);
  } else {
    return f(operands...);
  }
}

}  // namespace __ml

#define ML_PARAMETERS_1(T) T x
#define ML_PARAMETERS_2(T) T x, T y
#define ML_PARAMETERS_3(T) T x, T y, T z
#define ML_ARGUMENTS_1(T) T(x)
#define ML_ARGUMENTS_2(T) T(x), T(y)
#define ML_ARGUMENTS_3(T) T(x), T(y), T(z)
#define ML_AT_1(i) x[i]
#define ML_AT_2(i) x[i], y[i]
#define ML_AT_3(i) x[i], y[i], z[i]

/// A call for each component, with the arguments of ML_AT_<count>.
#define ML_MAP_2(name, count) name(ML_AT_##count(0)), name(ML_AT_##count(1))
#define ML_MAP_3(name, count) ML_MAP_2(name, count), name(ML_AT_##count(2))
#define ML_MAP_4(name, count) ML_MAP_3(name, count), name(ML_AT_##count(3))

#define ML_FOR_EACH_WIDTH(F, ...) \
  F(__VA_ARGS__, 2) F(__VA_ARGS__, 3) F(__VA_ARGS__, 4)

#define ML_FOR_EACH_FLOAT_VECTOR(F) \
  ML_FOR_EACH_WIDTH(F, float) ML_FOR_EACH_WIDTH(F, half)

#define ML_FOR_EACH_INTEGER(F, ...) \
  F(char, __VA_ARGS__)              \
  F(uchar, __VA_ARGS__)             \
  F(short, __VA_ARGS__)             \
  F(ushort, __VA_ARGS__)            \
  F(int, __VA_ARGS__)               \
  F(uint, __VA_ARGS__)              \
  F(long, __VA_ARGS__)              \
  F(ulong, __VA_ARGS__)

#define ML_SCALAR(T, name, count, ...) \
  constexpr T name(ML_PARAMETERS_##count(T)) { return T(__VA_ARGS__); }

#define ML_VECTOR(Result, T, name, count, N)              \
  constexpr Result##N name(ML_PARAMETERS_##count(T##N)) { \
    return Result##N{ML_MAP_##N(name, count)};            \
  }
#define ML_VECTORS(T, name, count) \
  ML_FOR_EACH_WIDTH(ML_VECTOR, T, T, name, count)

/// The overloads for T and its vectors, from the value for scalars x, y, z.
#define ML_OVERLOADS(T, name, count, ...) \
  ML_SCALAR(T, name, count, __VA_ARGS__) ML_VECTORS(T, name, count)

#define ML_OTHER_OPERANDS_GIVE(name, kinds, ...)                            \
  template <class... A, class T = __ml::other_operand_t<__ml::kinds, A...>> \
  constexpr auto name(A... each) {                                          \
    if constexpr (__ml::kinds == __ml::floats &&                            \
                  __ml::one_of<__ml::element_t<T>, double>) {               \
      return __ml::apply<__VA_ARGS__>(                                      \
          [](auto... x) {                                                   \
            return __ml::in_double(                                         \
                0,                                                          \
                [](auto math, auto... y) -> decltype(math.name(y...)) {     \
                  return math.name(y...);                                   \
                },                                                          \
                x...);                                                      \
          },                                                                \
          T(each)...);                                                      \
    } else {                                                                \
      return __ml::apply<__VA_ARGS__>([](auto... x) { return name(x...); }, \
                                      T(each)...);                          \
    }                                                                       \
  }
#define ML_OTHER_OPERANDS(name, kinds) ML_OTHER_OPERANDS_GIVE(name, kinds, T)

/// A half is computed as a float and rounded.
#define ML_FLOAT_AND_HALF(name, count, ...)     \
  ML_OVERLOADS(float, name, count, __VA_ARGS__) \
  ML_OVERLOADS(half, name, count, name(ML_ARGUMENTS_##count(float)))

#define ML_FLOAT_FUNCTION(name, count, ...)   \
  ML_FLOAT_AND_HALF(name, count, __VA_ARGS__) \
  ML_OTHER_OPERANDS(name, floats)

#define ML_WHOLE_VECTOR(T, name, count, built_in, N) \
  constexpr T##N name(ML_PARAMETERS_##count(T##N)) { \
    if (__builtin_is_constant_evaluated()) {         \
      return T##N{ML_MAP_##N(name, count)};          \
    }                                                \
    return built_in(ML_ARGUMENTS_##count());         \
  }
/// For a function that is one instruction, also for a pair of halves.
/// `of_constants` is its value in a constant expression.
#define ML_INSTRUCTION_FOR(T, name, count, built_in, of_constants) \
  ML_SCALAR(T, name, count,                                        \
            __builtin_is_constant_evaluated()                      \
                ? T(of_constants)                                  \
                : built_in(ML_ARGUMENTS_##count()))                \
  ML_FOR_EACH_WIDTH(ML_WHOLE_VECTOR, T, name, count, built_in)
#define ML_INSTRUCTION(...) \
  ML_INSTRUCTION_FOR(float, __VA_ARGS__) ML_INSTRUCTION_FOR(half, __VA_ARGS__)

#define ML_INTEGERS(...)         \
  ML_SCALAR(int8_t, __VA_ARGS__) \
  ML_FOR_EACH_INTEGER(ML_OVERLOADS, __VA_ARGS__)

#define ML_INTEGER_FUNCTION(name, count, ...) \
  ML_INTEGERS(name, count, __VA_ARGS__)       \
  ML_OTHER_OPERANDS(name, integers)

// A function is declared in `precise`, and then given its other two names.
#define ML_EXPORT(name) \
  using precise::name;  \
  namespace fast {      \
  using precise::name;  \
  }
