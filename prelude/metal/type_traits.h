// <metal_type_traits>. A vector is integral or floating if its element is.

namespace metal {

template <class T, T Value>
struct integral_constant {
  static constexpr constant T value = Value;
  using value_type = T;
  using type = integral_constant;
  constexpr operator T() const { return Value; }
  constexpr operator T() const constant { return Value; }
  constexpr T operator()() const { return Value; }
  constexpr T operator()() const constant { return Value; }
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

template <class T, T... Values>
struct integer_sequence {
  using value_type = T;
  static constexpr size_t size() { return sizeof...(Values); }
};
template <size_t... Values>
using index_sequence = integer_sequence<size_t, Values...>;
template <class T, T Count>
using make_integer_sequence = __make_integer_seq<integer_sequence, T, Count>;
template <size_t Count>
using make_index_sequence = make_integer_sequence<size_t, Count>;
template <class... T>
using index_sequence_for = make_index_sequence<sizeof...(T)>;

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
  constexpr constant bool name##_v = name<T>::value;

#define ML_RELATION(name, ...)                   \
  template <class T, class U>                    \
  struct name : bool_constant<(__VA_ARGS__)> {}; \
  template <class T, class U>                    \
  constexpr constant bool name##_v = name<T, U>::value;

namespace __ml {

/// A reference is neither a number nor a vector, whatever it refers to.
template <class T>
using object_t = choose_t<__is_reference(T), T, bare_t<T>>;

template <class T>
using signed_like_t =
    with_element_t<T, __make_signed(unsigned_of_size<sizeof(element_t<T>)>)>;
template <class T>
using unsigned_like_t =
    with_element_t<T, unsigned_of_size<sizeof(element_t<T>)>>;

}  // namespace __ml

namespace metal {

ML_TRANSFORM(remove_const, __remove_const(T))
ML_TRANSFORM(remove_volatile, __remove_volatile(T))
ML_TRANSFORM(remove_cv, __remove_cv(T))
ML_TRANSFORM(remove_reference, __remove_reference_t(T))
ML_TRANSFORM(remove_cvref, __remove_cvref(T))
ML_TRANSFORM(remove_pointer, __remove_pointer(T))
ML_TRANSFORM(remove_extent, __remove_extent(T))
ML_TRANSFORM(remove_addrspace, T)
ML_TRANSFORM_CASE(remove_addrspace, device T)
ML_TRANSFORM_CASE(remove_addrspace, threadgroup T)
ML_TRANSFORM_CASE(remove_addrspace, constant T)
ML_TRANSFORM(add_const, const T)
ML_TRANSFORM(add_volatile, volatile T)
ML_TRANSFORM(add_cv, const volatile T)
ML_TRANSFORM(add_pointer, remove_reference_t<T>*)
ML_TRANSFORM(add_lvalue_reference, T&)
ML_TRANSFORM(add_rvalue_reference, T&&)
ML_TRANSFORM(decay, __ml::bare_t<__decay(T)>)
ML_TRANSFORM(underlying_type, __underlying_type(T))
ML_TRANSFORM(make_signed, __ml::signed_like_t<__ml::bare_t<T>>)
ML_TRANSFORM(make_unsigned, __ml::unsigned_like_t<__ml::bare_t<T>>)
ML_TRANSFORM(make_scalar, __ml::element_t<__ml::object_t<T>>)

ML_RELATION(is_same, __is_same(T, U))
ML_RELATION(is_convertible, __is_convertible(T, U))
ML_RELATION(is_base_of, __is_base_of(T, U))
ML_RELATION(is_assignable, __is_assignable(T, U))

ML_PREDICATE(is_void, __is_void(T))
ML_PREDICATE(is_null_pointer, __is_same(remove_cv_t<T>, nullptr_t))
ML_PREDICATE(is_const, __is_const(T))
ML_PREDICATE(is_volatile, __is_volatile(T))
ML_PREDICATE(is_reference, __is_reference(T))
ML_PREDICATE(is_lvalue_reference, __is_lvalue_reference(T))
ML_PREDICATE(is_rvalue_reference, __is_rvalue_reference(T))
ML_PREDICATE(is_pointer, __is_pointer(T))
ML_PREDICATE(is_array, __is_array(T))
ML_PREDICATE(is_enum, __is_enum(T))
ML_PREDICATE(is_union, __is_union(T))
ML_PREDICATE(is_packed_vector, __ml::shape<__ml::object_t<T>>::is_packed)
ML_PREDICATE(is_vector, __ml::shape<__ml::object_t<T>>::is_vector &&
                            !is_packed_vector_v<T>)
ML_PREDICATE(is_class, __is_class(T) && !is_packed_vector_v<T>)
ML_PREDICATE(is_integral, __is_integral(make_scalar_t<T>))
ML_PREDICATE(is_floating_point, __is_floating_point(make_scalar_t<T>))
ML_PREDICATE(is_arithmetic, is_integral_v<T> || is_floating_point_v<T>)
ML_PREDICATE(is_signed, __is_signed(make_scalar_t<T>))
ML_PREDICATE(is_unsigned, is_integral_v<T> && !is_signed_v<T>)
ML_PREDICATE(is_scalar, __is_scalar(T))
ML_PREDICATE(is_fundamental,
             is_arithmetic_v<T> || is_void_v<T> || is_null_pointer_v<T>)
ML_PREDICATE(is_trivially_copyable, __is_trivially_copyable(T))
ML_PREDICATE(is_standard_layout, __is_standard_layout(T))

template <class T, class... Arguments>
struct is_constructible : bool_constant<__is_constructible(T, Arguments...)> {};
template <class T, class... Arguments>
constexpr constant bool is_constructible_v =
    is_constructible<T, Arguments...>::value;

template <class T>
struct extent : integral_constant<unsigned long, __array_extent(T, 0)> {};
template <class T>
constexpr constant unsigned long extent_v = extent<T>::value;

template <class T>
struct alignment_of : integral_constant<unsigned long, alignof(T)> {};
template <class T>
constexpr constant unsigned long alignment_of_v = alignof(T);

template <class T>
struct vec_elements
    : integral_constant<int, __ml::shape<__ml::object_t<T>>::width> {};

template <class First, class... Rest>
struct common_type {
  using type = decay_t<First>;
};
template <class A, class B, class... Rest>
struct common_type<A, B, Rest...>
    : common_type<decltype(true ? __ml::instance<decay_t<A>>()
                                : __ml::instance<decay_t<B>>()),
                  Rest...> {};
template <class... T>
using common_type_t = typename common_type<T...>::type;

template <class... Conditions>
struct conjunction : bool_constant<(bool(Conditions::value) && ...)> {};
template <class... Conditions>
constexpr constant bool conjunction_v = conjunction<Conditions...>::value;
template <class... Conditions>
struct disjunction : bool_constant<(bool(Conditions::value) || ...)> {};
template <class... Conditions>
constexpr constant bool disjunction_v = disjunction<Conditions...>::value;
ML_PREDICATE(negation, !bool(T::value))

}  // namespace metal
