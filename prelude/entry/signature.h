// What the compiler knows of the entry's parameters, as a table that the host
// finds in the binary (src/backend/signature.cpp). It follows the kernel.
#pragma once

namespace __rt {

template <class T>
struct Layout {
  using Bare = T;
  static constexpr u64 size = sizeof(T);
  static constexpr u64 alignment = alignof(T);
  static constexpr bool is_const = false;
};
template <>
struct Layout<void> {
  using Bare = void;
  static constexpr u64 size = 1;
  static constexpr u64 alignment = 1;
  static constexpr bool is_const = false;
};
template <>
struct Layout<volatile void> : Layout<void> {};
template <class T>
struct Layout<const T> : Layout<T> {
  static constexpr bool is_const = true;
};

template <class T>
struct Passing {
  using Element = T;
};
template <class T>
struct Passing<T*> {
  using Element = T;
  static T* from(T* address) { return address; }
};
template <class T>
struct Passing<T&> {
  using Element = T;
  static T& from(T* address) { return *address; }
};

template <int index, class T>
struct Indexed {};
template <int index, class... Types>
struct IndexedList {};
template <int index, class First, class... Rest>
struct IndexedList<index, First, Rest...> : Indexed<index, First>,
                                            IndexedList<index + 1, Rest...> {};
template <class... Types>
IndexedList<0, Types...>* parameters_of(void (*)(Types...));
template <int index, class T>
Passing<T> passing_at(Indexed<index, T>*);

using Parameters = decltype(parameters_of(__msl::__entry()));

template <int index>
using Parameter = decltype(passing_at<index>(Parameters()));
template <int index>
using Element = typename Parameter<index>::Element;

template <int index>
inline auto built_in(Triple value) {
  using Type = typename Layout<Element<index>>::Bare;
  return __msl::__ml::make_built_in<Type>(value.x, value.y, value.z);
}

struct ParameterRow {
  u64 is_enabled, is_const, dtype_plus_one, components, size, alignment;
};

template <int count>
struct Signature {
  u64 marker[2];
  u64 parameter_count;
  u64 max_group_size;
  ParameterRow rows[count + 1];
};

template <class T>
constexpr ParameterRow row_of() {
  using Type = Layout<typename Passing<T>::Element>;
  using Traits = __msl::__ml::element_traits<typename Type::Bare>;
  return {1,
          Type::is_const,
          u64(Traits::dtype + 1),
          u64(Traits::components),
          Type::size,
          Type::alignment};
}

template <class... Types>
constexpr Signature<sizeof...(Types)> signature_of(IndexedList<0, Types...>*) {
  Signature<sizeof...(Types)> table = {{0x696f6c6c6174656d, 0x9e3779b1f7a5c364},
                                       sizeof...(Types),
                                       __msl::__max_group_size,
                                       {row_of<Types>()...}};
  for (u64 index = 0; index != sizeof...(Types); ++index) {
    table.rows[index].is_enabled = __msl::__enabled[index];
  }
  return table;
}

}  // namespace __rt
