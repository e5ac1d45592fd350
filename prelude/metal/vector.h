// vec<T, N>. Arithmetic stays in T, and a scalar operand is converted to T.

namespace __vectors {

/// `vector<float[4]>` is float4. As an array bound, the width can be deduced as
/// any integer type, which Clang allows for its vectors.
template <class Shape>
struct vector;

template <class Whole, int... I>
struct swizzle_target;

template <class T, int N>
struct components {
  T __all[N];
};
// clang-format off
template <class T>
struct components<T, 2> {
  union { T x, r; };
  union { T y, g; };
};
template <class T>
struct components<T, 3> {
  union { T x, r; };
  union { T y, g; };
  union { T z, b; };
};
template <class T>
struct components<T, 4> {
  union { T x, r; };
  union { T y, g; };
  union { T z, b; };
  union { T w, a; };
};
// clang-format on

}  // namespace __vectors

namespace __ml {

template <class T, int N>
using vector_t = __vectors::vector<T[N]>;

/// Component i of a vector, in a way that constant evaluation accepts.
template <int N, class V>
ML_CONSTEXPR auto& named_component(V& v, int i) {
  if constexpr (N == 2) {
    return i == 0 ? v.x : v.y;
  } else if constexpr (N == 3) {
    return i == 0 ? v.x : i == 1 ? v.y : v.z;
  } else if constexpr (N == 4) {
    return i == 0 ? v.x : i == 1 ? v.y : i == 2 ? v.z : v.w;
  } else {
    return v.__all[i];
  }
}

/// f of each component of the vectors, in order.
template <class R, int N, class F, class... V>
ML_CONSTEXPR vector_t<R, N> map(F f, const V&... v) {
  vector_t<R, N> result{};
  if constexpr (N < 2 || N > 4) {
    for (int i = 0; i < N; ++i) {
      result.__all[i] = R(f(v.__all[i]...));
    }
  } else {
    result.x = R(f(v.x...));
    result.y = R(f(v.y...));
    if constexpr (N > 2) {
      result.z = R(f(v.z...));
    }
    if constexpr (N > 3) {
      result.w = R(f(v.w...));
    }
  }
  return result;
}

#ifdef __METALLOID_CPU__
/// The host compiler's own float4. It seldom finds one among four floats.
typedef float host_float4 __attribute__((vector_size(16)));

#define ML_ON_HOST_VECTOR(op)                      \
  if constexpr (__ml::same<T, float> && N == 4) {  \
    if (!__builtin_is_constant_evaluated()) {      \
      using Host = __ml::host_float4;              \
      vector result;                               \
      *(Host*)&result = *(Host*)&u op * (Host*)&v; \
      return result;                               \
    }                                              \
  }
#else
#define ML_ON_HOST_VECTOR(op)
#endif

/// As `map`, for a function with branches. The host compiler turns those into
/// vector instructions only in a loop.
template <class R, int N, class F, class... V>
ML_CONSTEXPR vector_t<R, N> map_in_loop(F f, const V&... v) {
#ifdef __METALLOID_CPU__
  if constexpr (same<R, float> && N == 4) {
    if (!__builtin_is_constant_evaluated()) {
      vector_t<R, N> result;
#pragma GCC unroll 1
      for (int i = 0; i < N; ++i) {
        result[i] = f(v[i]...);
      }
      return result;
    }
  }
#endif
  return map<R, N>(f, v...);
}

/// f of each pair of 16-bit components.
template <class V, class F, class... Rest>
ML_INLINE V map_pairs(F f, V first, Rest... rest) {
  struct Pairs {
    unsigned at[sizeof(V) / 4];
  };
  Pairs result = __builtin_bit_cast(Pairs, first);
  for (int i = 0; i < int(sizeof(V) / 4); ++i) {
    result.at[i] = f(result.at[i], __builtin_bit_cast(Pairs, rest).at[i]...);
  }
  return __builtin_bit_cast(V, result);
}

template <class T, int N>
constexpr int vector_alignment = sizeof(T) * (N <= 2   ? N
                                              : N <= 4 ? 4
                                              : N <= 8 ? 8
                                                       : 16);

/// Scalars and vectors with N components between them.
template <int N, class T, class... Parts>
concept Fills =
    (sizeof...(Parts) > 1) && (width_of<Parts> + ...) == N &&
    ((Vector<Parts> || Number<Parts> || Converts<Parts&, T>) && ...);

template <class C, class T>
concept ScalarLike =
    __is_class(C) && !Narrow<C> && !Vector<C> && Converts<C&, T>;

template <class V, int N>
concept VectorOfWidth = Vector<V> && width_of<V> == N;

template <class A, class B>
concept VectorAssignment = Vector<bare_t<A>> && !Wrapped<B>;

}  // namespace __ml

// What vectors and packed vectors share: indexing and swizzles.
#define ML_VECTOR_ACCESS                                                   \
  ML_CONSTEXPR T& operator[](int i) {                                      \
    return __builtin_is_constant_evaluated()                               \
               ? __ml::named_component<N>(*this, i)                        \
               : reinterpret_cast<T*>(this)[i];                            \
  }                                                                        \
  ML_CONSTEXPR const T& operator[](int i) const {                          \
    return __builtin_is_constant_evaluated()                               \
               ? __ml::named_component<N>(*this, i)                        \
               : reinterpret_cast<const T*>(this)[i];                      \
  }                                                                        \
  ML_INLINE volatile T& operator[](int i) volatile {                       \
    return reinterpret_cast<volatile T*>(this)[i];                         \
  }                                                                        \
  template <int... I>                                                      \
  ML_CONSTEXPR const auto __swizzle() const {                              \
    static_assert(((I < N) && ...), "the vector has no such component");   \
    return vector<T[sizeof...(I)]>(__ml::named_component<N>(*this, I)...); \
  }                                                                        \
  template <int... I>                                                      \
  ML_CONSTEXPR auto __swizzle_target() {                                   \
    static_assert(((I < N) && ...), "the vector has no such component");   \
    static_assert(((1 << I) + ...) == ((1 << I) | ...),                    \
                  "a swizzle that is assigned names a component twice");   \
    return swizzle_target<components<T, N>, I...>{*this};                  \
  }

#define ML_VECTOR_OPERATOR(op, R, expression)                          \
  friend ML_CONSTEXPR vector<R[N]> operator op(vector u, vector v) {   \
    return __ml::map<R, N>([](T p, T q) { return expression; }, u, v); \
  }

#define ML_VECTOR_ARITHMETIC(op, instruction)                      \
  friend ML_CONSTEXPR vector operator op(vector u, vector v) {     \
    if constexpr (__ml::Native<T> && N % 2 == 0) {                 \
      if (!__builtin_is_constant_evaluated()) {                    \
        return __ml::map_pairs(                                    \
            [](unsigned p, unsigned q) {                           \
              return T::__format::instructions::instruction(p, q); \
            },                                                     \
            u, v);                                                 \
      }                                                            \
    }                                                              \
    ML_ON_HOST_VECTOR(op)                                          \
    return __ml::map<T, N>([](T p, T q) { return p op q; }, u, v); \
  }

#define ML_VECTOR_ASSIGNMENT(op)                        \
  template <class A, class B>                           \
    requires __ml::VectorAssignment<A, B>               \
  friend ML_CONSTEXPR A operator op## = (A && a, B b) { \
    a = typename __ml::bare_t<A>::__vector(a) op b;     \
    return a;                                           \
  }

#define ML_VECTOR_STEP(op, step)                     \
  template <class A>                                 \
    requires __ml::VectorAssignment<A, int>          \
  friend ML_CONSTEXPR A operator op(A&& a) {         \
    return static_cast<A&&>(a) step 1;               \
  }                                                  \
  template <class A>                                 \
    requires __ml::VectorAssignment<A, int>          \
  friend ML_CONSTEXPR auto operator op(A&& a, int) { \
    const typename __ml::bare_t<A>::__vector old(a); \
    a step 1;                                        \
    return old;                                      \
  }

namespace __vectors {

/// The operators that are the same for every vector, packed vector and swizzle.
struct shared_operators {
  ML_VECTOR_ASSIGNMENT(+)
  ML_VECTOR_ASSIGNMENT(-)
  ML_VECTOR_ASSIGNMENT(*)
  ML_VECTOR_ASSIGNMENT(/)
  ML_VECTOR_ASSIGNMENT(%)
  ML_VECTOR_ASSIGNMENT(&)
  ML_VECTOR_ASSIGNMENT(|)
  ML_VECTOR_ASSIGNMENT(^)
  ML_VECTOR_ASSIGNMENT(<<)
  ML_VECTOR_ASSIGNMENT(>>)
  ML_VECTOR_STEP(++, +=)
  ML_VECTOR_STEP(--, -=)

  template <class T, class U, int N>
    requires __ml::differs<T, U>
  friend ML_CONSTEXPR vector<T[N]> operator<<(vector<T[N]> u, vector<U[N]> v) {
    return u << vector<T[N]>(v);
  }
  template <class T, class U, int N>
    requires __ml::differs<T, U>
  friend ML_CONSTEXPR vector<T[N]> operator>>(vector<T[N]> u, vector<U[N]> v) {
    return u >> vector<T[N]>(v);
  }
};

/// The overloads for volatile are templates, which keeps the type trivial.
template <class T, int N>
struct alignas(__ml::vector_alignment<T, N>) vector<T[N]>
    : components<T, N>, shared_operators {
  using __vector = vector;
  using __element = T;
  static constexpr int __width = N;

  vector() = default;
  template <__ml::Number S>
  ML_CONSTEXPR vector(S value) : components<T, N>{} {
    const T each = __ml::convert<T>(value);
    *this = __ml::map<T, N>([each](T) { return each; }, *this);
  }
  /// As in Clang, `{x}` sets the first component and zeroes the rest.
  template <__ml::Number S>
  ML_CONSTEXPR vector(::std::initializer_list<S> values) : components<T, N>{} {
    for (int i = 0; i < N; ++i) {
      (*this)[i] =
          i < values.size() ? __ml::convert<T>(values.begin()[i]) : T();
    }
  }
  template <__ml::ScalarLike<T> C>
  ML_CONSTEXPR explicit vector(C value) : vector(static_cast<T>(value)) {}
  template <__ml::VectorOfWidth<N> V>
  ML_CONSTEXPR explicit vector(const V& other)
      : vector(__ml::map<T, N>([](auto p) { return __ml::convert<T>(p); },
                               __unpack(other))) {}
  template <class... Parts>
    requires __ml::Fills<N, T, Parts...>
  ML_CONSTEXPR vector(Parts... parts) : components<T, N>{} {
    int next = 0;
    (__append(next, parts), ...);
  }

  template <class = void>
  ML_INLINE vector(const volatile vector& other) {
    for (int i = 0; i < N; ++i) {
      (*this)[i] = T(reinterpret_cast<const volatile T*>(&other)[i]);
    }
  }
  template <class = void>
  ML_INLINE vector operator=(vector other) volatile {
    for (int i = 0; i < N; ++i) {
      (*this)[i] = other[i];
    }
    return other;
  }

  ML_VECTOR_ACCESS

  ML_VECTOR_ARITHMETIC(+, add_pair)
  ML_VECTOR_ARITHMETIC(-, sub_pair)
  ML_VECTOR_ARITHMETIC(*, mul_pair)
  ML_VECTOR_OPERATOR(/, T, p / __ml::safe_divisor(p, q))
  ML_VECTOR_OPERATOR(%, T, p % __ml::safe_divisor(p, q))
  ML_VECTOR_OPERATOR(&, T, p& q)
  ML_VECTOR_OPERATOR(|, T, p | q)
  ML_VECTOR_OPERATOR(^, T, p ^ q)
  ML_VECTOR_OPERATOR(<<, T, p << __ml::wrapped_count<T>(q))
  ML_VECTOR_OPERATOR(>>, T, p >> __ml::wrapped_count<T>(q))
  ML_VECTOR_OPERATOR(==, bool, p == q)
  ML_VECTOR_OPERATOR(!=, bool, p != q)
  ML_VECTOR_OPERATOR(<, bool, p < q)
  ML_VECTOR_OPERATOR(<=, bool, p <= q)
  ML_VECTOR_OPERATOR(>, bool, p > q)
  ML_VECTOR_OPERATOR(>=, bool, p >= q)
  ML_VECTOR_OPERATOR(&&, bool, bool(p) && bool(q))
  ML_VECTOR_OPERATOR(||, bool, bool(p) || bool(q))

  friend ML_CONSTEXPR vector operator+(vector v) { return v; }
  friend ML_CONSTEXPR vector operator-(vector v) {
    return __ml::map<T, N>([](T p) { return -p; }, v);
  }
  friend ML_CONSTEXPR vector operator~(vector v) { return v ^ vector(-1); }
  friend ML_CONSTEXPR vector<bool[N]> operator!(vector v) {
    return __ml::map<bool, N>([](T p) { return !bool(p); }, v);
  }

 private:
  template <class V>
  static ML_CONSTEXPR typename V::__vector __unpack(const V& other) {
    return other;
  }
  template <class Part>
  ML_CONSTEXPR void __append(int& next, Part part) {
    if constexpr (__ml::Vector<Part>) {
      const typename Part::__vector values = part;
      for (int i = 0; i < __ml::width_of<Part>; ++i) {
        (*this)[next++] = __ml::convert<T>(values[i]);
      }
    } else {
      (*this)[next++] = __ml::convert<T>(part);
    }
  }
};

/// `v.zx` on the left of an assignment. It writes only those components.
template <class T, int N, int... I>
struct swizzle_target<components<T, N>, I...> : shared_operators {
  using __vector = vector<T[sizeof...(I)]>;

  components<T, N>& whole;

  ML_CONSTEXPR swizzle_target(components<T, N>& target) : whole(target) {}
  swizzle_target(const swizzle_target&) = default;

  ML_CONSTEXPR operator __vector() const {
    return __vector(__ml::named_component<N>(whole, I)...);
  }
  ML_CONSTEXPR T& operator[](int i) const {
    const int places[] = {I...};
    return __ml::named_component<N>(whole, places[i]);
  }
  ML_CONSTEXPR __vector operator=(__vector values) const {
    int next = 0;
    ((__ml::named_component<N>(whole, I) = values[next++]), ...);
    return values;
  }
};

}  // namespace __vectors

namespace metal {

template <class T, auto N>
using vec = __vectors::vector<T[N]>;

}  // namespace metal
