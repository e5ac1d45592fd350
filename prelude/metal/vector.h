// Constructors and conversions of vectors. The front end turns each that is not
// a plain splat into a call of __msl_make.

namespace __ml {

/// f of each component of the vectors, in order.
template <class V, class F, int... I, class... A>
constexpr V map_at(sequence<int, I...>, F f, A... vectors) {
  const auto at = [&](int i) { return element_t<V>(f(vectors[i]...)); };
  return V{at(I)...};
}
template <class V, class F, class... A>
constexpr V map(F f, A... vectors) {
  return map_at<V>(indices_t<shape<V>::width>(), f, vectors...);
}

template <class V, class A, int... I>
constexpr V convert_each(sequence<int, I...>, A whole) {
  return V{element_t<V>(whole[I])...};
}

template <class V, class A, class = void>
struct names_conversion {
  static constexpr bool value = false;
};
template <class V, class A>
struct names_conversion<V, A, decltype(void(instance<A&>().operator V()))> {
  static constexpr bool value = true;
};

template <class T, int I, class First, class... Rest>
constexpr T component_of_parts(First first, Rest... rest) {
  if constexpr (I >= shape<First>::width) {
    return component_of_parts<T, I - shape<First>::width>(rest...);
  } else if constexpr (shape<First>::is_vector) {
    return T(first[I]);
  } else {
    return T(first);
  }
}

template <class V, int... I, class... A>
constexpr V join_at(sequence<int, I...>, A... parts) {
  return V{component_of_parts<element_t<V>, I>(parts...)...};
}

/// The usual ways to join two parts are written out, which is quick to compile.
template <class V, class A, class B>
constexpr V join_two(A a, B b) {
  using T = element_t<V>;
  constexpr int first = shape<A>::is_vector ? shape<A>::width : 0;
  constexpr int second = shape<B>::is_vector ? shape<B>::width : 0;
  if constexpr (first == 3 && second == 0) {
    return V{T(a[0]), T(a[1]), T(a[2]), T(b)};
  } else if constexpr (first == 2 && second == 0) {
    return V{T(a[0]), T(a[1]), T(b)};
  } else if constexpr (first == 2 && second == 2) {
    return V{T(a[0]), T(a[1]), T(b[0]), T(b[1])};
  } else {
    return join_at<V>(indices_t<shape<V>::width>(), a, b);
  }
}

}  // namespace __ml

template <class V, class... A>
constexpr V __msl_make(A... parts) {
  using T = __ml::element_t<V>;
  constexpr int width = __ml::shape<V>::width;
  constexpr int given = (__ml::shape<A>::width + ... + 0);
  constexpr bool has_vector = (__ml::shape<A>::is_vector || ...);
  if constexpr (sizeof...(A) == 1 && !has_vector) {
    if constexpr ((__ml::names_conversion<V, A>::value && ...)) {
      return (parts.operator V(), ...);
    } else {
      return V(T((parts, ...)));
    }
  } else if constexpr (sizeof...(A) == 1 && given == 4 && width == 3) {
    // The two have one size, so Metal casts the one to the other.
    return __ml::convert_each<V>(__ml::indices_t<3>(), parts...);
  } else if constexpr (given != width) {
    static_assert(given == width,
                  "a vector's constructor takes one scalar, or exactly as many "
                  "components as the vector has");
    return V{};
  } else if constexpr (!has_vector) {
    return V{T(parts)...};
  } else if constexpr (sizeof...(A) == 2) {
    return __ml::join_two<V>(parts...);
  } else if constexpr (sizeof...(A) > 2) {
    return __ml::join_at<V>(__ml::indices_t<width>(), parts...);
  } else if constexpr (((__ml::shape<A>::is_packed || __is_same(T, bool) ||
                         __is_same(__ml::element_t<A>, bool) ||
                         (__ml::one_of<T, half, bfloat> &&
                          __ml::one_of<__ml::element_t<A>, half, bfloat>)) ||
                        ...)) {
    // The built-in below gets these wrong, or does not take them.
    return __ml::convert_each<V>(__ml::indices_t<width>(), parts...);
  } else {
    return __builtin_convertvector((parts, ...), V);
  }
}

template <class T, class X>
constexpr __ml::bare_t<T> as_type(X x) {
  static_assert(sizeof(T) == sizeof(X), "as_type needs two types of one size");
  using Shape = __ml::shape<X>;
  if constexpr (Shape::width == 3 && !Shape::is_packed) {
    // Undefined padding would spoil any component that it is a part of.
    using Padded = metal::vec<typename Shape::element, 4>;
    const Padded padded = {x[0], x[1], x[2], typename Shape::element()};
    return __builtin_bit_cast(__ml::bare_t<T>, padded);
  } else {
    return __builtin_bit_cast(__ml::bare_t<T>, x);
  }
}

namespace metal {
using ::as_type;
}  // namespace metal
