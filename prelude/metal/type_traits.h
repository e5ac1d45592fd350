// <metal_type_traits>. half, bfloat and vectors answer as the built-in types
// that they are in MSL, and a vector is integral or floating if its element is.

namespace metal {

template <class T, T Value>
struct integral_constant {
  static constexpr T value = Value;
  using value_type = T;
  using type = integral_constant;
  constexpr operator T() const { return Value; }
  constexpr T operator()() const { return Value; }
};
template <bool Value>
using bool_constant = integral_constant<bool, Value>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <bool Condition, class T = void>
struct enable_if {};
template <class T>
struct enable_if<true, T> {
  using type = T;
};
template <bool Condition, class T = void>
using enable_if_t = typename enable_if<Condition, T>::type;

template <bool Condition, class A, class B>
struct conditional {
  using type = __ml::choose_t<Condition, A, B>;
};
template <bool Condition, class A, class B>
using conditional_t = typename conditional<Condition, A, B>::type;

template <class T>
T&& declval();

}  // namespace metal

#define ML_TRANSFORM(name, ...) \
  template <class T>            \
  struct name {                 \
    using type = __VA_ARGS__;   \
  };                            \
  template <class T>            \
  using name##_t = typename name<T>::type;

#define ML_TRANSFORM_CASE(name, pattern) \
  template <class T>                     \
  struct name<pattern> {                 \
    using type = T;                      \
  };

#define ML_PREDICATE(name, ...)                  \
  template <class T>                             \
  struct name : bool_constant<(__VA_ARGS__)> {}; \
  template <class T>                             \
  constexpr bool name##_v = name<T>::value;

#define ML_RELATION(name, ...)                   \
  template <class T, class U>                    \
  struct name : bool_constant<(__VA_ARGS__)> {}; \
  template <class T, class U>                    \
  constexpr bool name##_v = name<T, U>::value;

namespace __ml {

template <class T, bool Signed>
auto with_sign() {
  if constexpr (Vector<T>) {
    return vector_t<decltype(with_sign<element_t<T>, Signed>()), width_of<T>>();
  } else if constexpr (Signed) {
    return choose_t<
        sizeof(T) == 1, signed char,
        choose_t<sizeof(T) == 2, short, choose_t<sizeof(T) == 4, int, long>>>();
  } else {
    return unsigned_of_size<sizeof(T)>();
  }
}

template <class T>
concept SignedInteger = Integer<T> && has_sign<T>;

template <class T>
constexpr bool is_address = false;
template <class T>
constexpr bool is_address<T*> = true;

template <class T>
struct array_shape {
  using decayed = T;
  static constexpr unsigned long extent = 0;
};
template <class T, unsigned long N>
struct array_shape<T[N]> {
  using decayed = T*;
  static constexpr unsigned long extent = N;
};

}  // namespace __ml

namespace metal {

ML_TRANSFORM(remove_const, T)
ML_TRANSFORM_CASE(remove_const, const T)
ML_TRANSFORM(remove_volatile, T)
ML_TRANSFORM_CASE(remove_volatile, volatile T)
ML_TRANSFORM(remove_cv, remove_const_t<remove_volatile_t<T>>)
ML_TRANSFORM(remove_reference, T)
ML_TRANSFORM_CASE(remove_reference, T&)
ML_TRANSFORM_CASE(remove_reference, T&&)
ML_TRANSFORM(remove_cvref, __ml::bare_t<T>)
ML_TRANSFORM(remove_pointer, T)
ML_TRANSFORM_CASE(remove_pointer, T*)
ML_TRANSFORM_CASE(remove_pointer, T* const)
ML_TRANSFORM(remove_extent, T)
template <class T, unsigned long N>
struct remove_extent<T[N]> {
  using type = T;
};
ML_TRANSFORM(remove_addrspace, T)
ML_TRANSFORM(add_const, const T)
ML_TRANSFORM(add_volatile, volatile T)
ML_TRANSFORM(add_cv, const volatile T)
ML_TRANSFORM(add_pointer, remove_reference_t<T>*)
ML_TRANSFORM(add_lvalue_reference, T&)
ML_TRANSFORM(add_rvalue_reference, T&&)
ML_TRANSFORM(
    decay,
    remove_cv_t<typename __ml::array_shape<remove_reference_t<T>>::decayed>)
ML_TRANSFORM(underlying_type, __underlying_type(T))
ML_TRANSFORM(make_signed, decltype(__ml::with_sign<remove_cv_t<T>, true>()))
ML_TRANSFORM(make_unsigned, decltype(__ml::with_sign<remove_cv_t<T>, false>()))
ML_TRANSFORM(make_scalar, __ml::element_t<remove_cv_t<T>>)

ML_RELATION(is_same, __ml::same<T, U>)
ML_RELATION(is_convertible, __ml::Converts<T, U>)
ML_RELATION(is_base_of, __is_base_of(T, U))
ML_RELATION(is_assignable, requires { declval<T>() = declval<U>(); })

ML_PREDICATE(is_void, __ml::same<remove_cv_t<T>, void>)
ML_PREDICATE(is_null_pointer, __ml::same<remove_cv_t<T>, decltype(nullptr)>)
ML_PREDICATE(is_const, __ml::differs<T, remove_const_t<T>>)
ML_PREDICATE(is_volatile, __ml::differs<T, remove_volatile_t<T>>)
ML_PREDICATE(is_reference, __ml::is_reference<T>)
ML_PREDICATE(is_lvalue_reference, __ml::same<T, remove_reference_t<T>&>)
ML_PREDICATE(is_rvalue_reference, __ml::same<T, remove_reference_t<T>&&>)
ML_PREDICATE(is_pointer, __ml::is_address<remove_cv_t<T>>)
ML_PREDICATE(is_array, __ml::array_shape<T>::extent != 0)
ML_PREDICATE(is_enum, __is_enum(T))
ML_PREDICATE(is_union, __is_union(T))
ML_PREDICATE(is_class, __is_class(T) && !__ml::Narrow<T> && !__ml::Vector<T>)
ML_PREDICATE(is_vector, __ml::Vector<T> && !__ml::Packed<T>)
ML_PREDICATE(is_packed_vector, __ml::Packed<T>)
ML_PREDICATE(is_integral, __ml::Integer<make_scalar_t<T>>)
ML_PREDICATE(is_floating_point, __ml::Floating<make_scalar_t<T>>)
ML_PREDICATE(is_arithmetic, is_integral_v<T> || is_floating_point_v<T>)
ML_PREDICATE(is_signed,
             is_floating_point_v<T> || __ml::SignedInteger<make_scalar_t<T>>)
ML_PREDICATE(is_unsigned, is_integral_v<T> && !is_signed_v<T>)
ML_PREDICATE(is_scalar, __ml::Number<remove_cv_t<T>> || is_pointer_v<T> ||
                            is_null_pointer_v<T>)
ML_PREDICATE(is_fundamental,
             is_arithmetic_v<T> || is_void_v<T> || is_null_pointer_v<T>)
ML_PREDICATE(is_trivially_copyable, __is_trivially_copyable(T))
ML_PREDICATE(is_standard_layout, __is_standard_layout(T))

template <class T, class... Arguments>
struct is_constructible : bool_constant<__is_constructible(T, Arguments...)> {};
template <class T, class... Arguments>
constexpr bool is_constructible_v = is_constructible<T, Arguments...>::value;

template <class T>
struct extent : integral_constant<unsigned long, __ml::array_shape<T>::extent> {
};
template <class T>
constexpr unsigned long extent_v = extent<T>::value;

template <class T>
struct alignment_of : integral_constant<unsigned long, alignof(T)> {};
template <class T>
constexpr unsigned long alignment_of_v = alignof(T);

template <class T>
struct vec_elements : integral_constant<int, __ml::width_of<remove_cv_t<T>>> {};

template <class First, class... Rest>
struct common_type {
  using type = decay_t<First>;
};
template <class A, class B, class... Rest>
struct common_type<A, B, Rest...>
    : common_type<__ml::common_t<decay_t<A>, decay_t<B>>, Rest...> {};
template <class... T>
using common_type_t = typename common_type<T...>::type;

template <class... Conditions>
struct conjunction : bool_constant<(bool(Conditions::value) && ...)> {};
template <class... Conditions>
constexpr bool conjunction_v = conjunction<Conditions...>::value;
template <class... Conditions>
struct disjunction : bool_constant<(bool(Conditions::value) || ...)> {};
template <class... Conditions>
constexpr bool disjunction_v = disjunction<Conditions...>::value;
ML_PREDICATE(negation, !bool(T::value))

}  // namespace metal
