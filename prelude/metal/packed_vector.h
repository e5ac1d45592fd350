// packed_vec<T, N>: a vector with its element's alignment and no padding. It
// converts to the vector for arithmetic, and finds that type's operators
// because it has it as a template argument.

namespace __vectors {

template <class Unpacked>
struct packed;

template <class T, int N>
struct packed<vector<T[N]>> : components<T, N>, shared_operators {
  using __vector = vector<T[N]>;
  using __packed = void;
  static_assert(__vector::__width == N);  // Declares its operators.

  packed() = default;
  ML_CONSTEXPR packed(__vector v)
      : components<T, N>(static_cast<const components<T, N>&>(v)) {}
  template <__ml::Number S>
  ML_CONSTEXPR packed(S value) : packed(__vector(value)) {}
  template <__ml::Number S>
  ML_CONSTEXPR packed(::std::initializer_list<S> values)
      : packed(__vector(values)) {}
  template <__ml::VectorOfWidth<N> V>
  ML_CONSTEXPR explicit packed(const V& other) : packed(__vector(other)) {}
  template <class... Parts>
    requires __ml::Fills<N, T, Parts...>
  ML_CONSTEXPR packed(Parts... parts) : packed(__vector(parts...)) {}

  ML_CONSTEXPR operator __vector() const {
    return __ml::map<T, N>([](T p) { return p; }, *this);
  }

  ML_VECTOR_ACCESS
};

/// A vector with no constructor, which g++ allows in an anonymous struct.
template <class V, class T = __ml::element_t<V>, int N = __ml::width_of<V>>
struct alignas(V) vector_twin : components<T, N>, shared_operators {
  using __vector = typename V::__vector;

  ML_CONSTEXPR operator __vector() const {
    return __ml::map<T, N>([](T p) { return p; }, *this);
  }
  ML_CONSTEXPR __vector operator=(__vector v) {
    static_cast<components<T, N>&>(*this) = v;
    return v;
  }
  ML_INLINE V* operator&() { return reinterpret_cast<V*>(this); }
  ML_INLINE const V* operator&() const {
    return reinterpret_cast<const V*>(this);
  }

  ML_VECTOR_ACCESS
};

}  // namespace __vectors

namespace __ml {

template <class T>
struct plain {
  using type = T;
};
template <Narrow T>
struct plain<T> {
  using type = __scalars::narrow_twin<T>;
};
template <Vector T>
struct plain<T> {
  using type = __vectors::vector_twin<T>;
};
template <class T>
using plain_t = typename plain<T>::type;

}  // namespace __ml

namespace metal {

template <class T, auto N>
using packed_vec = __vectors::packed<__vectors::vector<T[N]>>;

}  // namespace metal
