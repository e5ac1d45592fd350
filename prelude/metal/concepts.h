// The library's own view of types. Classes are told apart by a member, not by
// name, so that asking about a type does not pull it into the translation.

namespace __ml {

// Concepts, since NVRTC stores every instance of a variable template in the
// module.
template <class A, class B>
struct sameness {};
template <class A>
struct sameness<A, A> {
  using holds = void;
};
template <class A, class B>
concept same = requires { typename sameness<A, B>::holds; };

template <class A, class B>
concept differs = !same<A, B>;

template <class T, class... Choices>
concept one_of = (same<T, Choices> || ...);

template <bool Condition>
struct chooser {
  template <class A, class B>
  using type = A;
};
template <>
struct chooser<false> {
  template <class A, class B>
  using type = B;
};
template <bool Condition, class A, class B>
using choose_t = typename chooser<Condition>::template type<A, B>;

template <class T>
struct bare {
  using type = T;
};
template <class T>
struct bare<const T> : bare<T> {};
template <class T>
struct bare<volatile T> : bare<T> {};
template <class T>
struct bare<const volatile T> : bare<T> {};
template <class T>
struct bare<T&> : bare<T> {};
template <class T>
struct bare<T&&> : bare<T> {};
/// T without a reference, const or volatile.
template <class T>
using bare_t = typename bare<T>::type;

/// An expression of type T, for unevaluated operands.
template <class T>
T instance();

template <class T>
concept Integer =
    one_of<T, int, unsigned, long, unsigned long, short, unsigned short, char,
           signed char, unsigned char, bool, long long, unsigned long long>;

/// half or bfloat, or the twin of one.
template <class T>
concept Narrow = requires { typename T::__format; };

template <class T>
concept Floating = one_of<T, float, double> || Narrow<T>;

/// A half or bfloat for which the target has arithmetic instructions.
template <class T>
concept Native = requires { typename T::__format::instructions; };

template <class T>
concept BuiltInNumber = Integer<T> || one_of<T, float, double> || __is_enum(T);

template <class T>
concept Number = BuiltInNumber<T> || Narrow<T>;

/// A vector, packed or not, or something that stands for one.
template <class T>
concept Vector = requires { typename T::__vector; };

template <class T>
concept Packed = Vector<T> && requires { typename T::__packed; };

template <class From, class To>
concept Converts = requires(void (&take)(To)) { take(instance<From>()); };

template <class T>
struct shape {
  using element = T;
  static constexpr int width = 1;
};
template <Vector V>
struct shape<V> {
  using element = typename V::__vector::__element;
  static constexpr int width = V::__vector::__width;
};
template <class T>
using element_t = typename shape<T>::element;
template <class T>
constexpr int width_of = shape<T>::width;

template <int Bytes>
using unsigned_of_size =
    choose_t<Bytes == 1, unsigned char,
             choose_t<Bytes == 2, unsigned short,
                      choose_t<Bytes == 4, unsigned, unsigned long>>>;

template <class T>
constexpr bool has_sign = T(-1) < T(0);
template <class T>
constexpr T highest = T(unsigned_of_size<sizeof(T)>(-1) >> has_sign<T>);
template <class T>
constexpr T lowest = has_sign<T> ? T(-highest<T> - 1) : T(0);

template <class A, class B>
auto mixed_value() {
  if constexpr (Narrow<A> && Narrow<B>) {
    using Own = typename A::__scalar;
    return choose_t<same<Own, typename B::__scalar>, Own, float>();
  } else if constexpr (Narrow<A>) {
    return choose_t<Floating<B>, B, typename A::__scalar>();
  } else if constexpr (Narrow<B>) {
    return choose_t<Floating<A>, A, typename B::__scalar>();
  } else {
    return decltype(true ? A() : B())();
  }
}
/// The type in which two numbers meet. An integer takes a half's type.
template <class A, class B>
using mixed_t = decltype(mixed_value<A, B>());

ML_CONSTEXPR unsigned bits_of(float x) {
  return __builtin_bit_cast(unsigned, x);
}
ML_CONSTEXPR float float_with_bits(unsigned bits) {
  return __builtin_bit_cast(float, bits);
}
constexpr float float_infinity = __builtin_bit_cast(float, 0x7f800000u);
constexpr float float_nan = __builtin_bit_cast(float, 0x7fc00000u);

}  // namespace __ml
