// <metal_matrix>. A matrix is an array of its columns.

#define ML_MATRIX_INDEX(qualifiers)                             \
  constexpr qualifiers __column& operator[](int i) qualifiers { \
    return columns[i];                                          \
  }
#define ML_MATRIX_READING(space) ML_MATRIX_INDEX(const space)

#define ML_MATRIX_ASSIGNMENT(space, op, Operand)                   \
  constexpr space matrix& operator op## = (Operand operand)space { \
    return *this = matrix(*this) op operand;                       \
  }
#define ML_MATRIX_WRITING(space)           \
  ML_MATRIX_INDEX(space)                   \
  ML_MATRIX_ASSIGNMENT(space, +, matrix)   \
  ML_MATRIX_ASSIGNMENT(space, -, matrix)   \
  ML_MATRIX_ASSIGNMENT(space, *, __square) \
  ML_MATRIX_ASSIGNMENT(space, *, T)        \
  ML_MATRIX_ASSIGNMENT(space, /, T)

namespace metal {

template <class T, int Columns, int Rows = Columns>
struct matrix {
  using __column = vec<T, Rows>;
  using __row = vec<T, Columns>;
  using __square = matrix<T, Columns, Columns>;

  __column columns[Columns];

  matrix() = default;
  constexpr explicit matrix(T diagonal)
      : matrix(__of([=](int i, int j) { return i == j ? diagonal : T(); })) {}
  template <int N = Columns, __ml::if_t<N == 2> = 0>
  constexpr matrix(__column a, __column b) : columns{a, b} {}
  template <int N = Columns, __ml::if_t<N == 3> = 0>
  constexpr matrix(__column a, __column b, __column c) : columns{a, b, c} {}
  template <int N = Columns, __ml::if_t<N == 4> = 0>
  constexpr matrix(__column a, __column b, __column c, __column d)
      : columns{a, b, c, d} {}
  template <class... A, __ml::if_t<sizeof...(A) == Columns * Rows> = 0>
  constexpr matrix(A... elements)
      : matrix(__of([all = array<T, Columns * Rows>{T(elements)...}](
                        int i, int j) { return all[i * Rows + j]; })) {}
  template <class U, __ml::if_t<!__is_same(T, U)> = 0>
  constexpr explicit matrix(matrix<U, Columns, Rows> other)
      : matrix(__of_columns([=](int i) { return __column(other[i]); })) {}

  ML_FOR_WRITABLE_SPACES(ML_MATRIX_WRITING)
  ML_FOR_ALL_SPACES(ML_MATRIX_READING)

  friend constexpr matrix operator-(matrix m) { return m * T(-1); }
  friend constexpr matrix operator+(matrix a, matrix b) {
    return __of_columns([&](int i) { return a[i] + b[i]; });
  }
  friend constexpr matrix operator-(matrix a, matrix b) {
    return __of_columns([&](int i) { return a[i] - b[i]; });
  }
  friend constexpr matrix operator*(matrix m, T scale) {
    return __of_columns([&](int i) { return m[i] * scale; });
  }
  friend constexpr matrix operator*(T scale, matrix m) { return m * scale; }
  friend constexpr matrix operator/(matrix m, T scale) {
    return __of_columns([&](int i) { return m[i] / scale; });
  }
  friend constexpr __column operator*(matrix m, __row v) {
    return m.__times(__ml::indices_t<Columns>(), v);
  }
  friend constexpr __row operator*(__column v, matrix m) {
    return __ml::map<__row>([&](__column c) { return __ml::float_dot(v, c); },
                            m);
  }

  /// The matrix whose column i is f(i).
  template <class F>
  static constexpr matrix __of_columns(F f) {
    return __of_columns(__ml::indices_t<Columns>(), f);
  }
  /// The matrix that has f(i, j) in column i and row j.
  template <class F>
  static constexpr matrix __of(F f) {
    return __of(__ml::indices_t<Rows>(), f);
  }

 private:
  template <class F, int... I>
  static constexpr matrix __of_columns(__ml::sequence<int, I...>, F f) {
    return matrix(f(I)...);
  }
  template <class F, int... J>
  static constexpr matrix __of(__ml::sequence<int, J...>, F f) {
    return __of_columns([&](int i) { return __column{f(i, J)...}; });
  }
  template <int... I>
  constexpr __column __times(__ml::sequence<int, 0, I...>, __row v) const {
    __column sum = columns[0] * v[0];
    ((sum = sum + columns[I] * v[I]), ...);
    return sum;
  }
};

template <class T, int Columns, int Inner, int Rows>
constexpr matrix<T, Columns, Rows> operator*(matrix<T, Inner, Rows> a,
                                             matrix<T, Columns, Inner> b) {
  return matrix<T, Columns, Rows>::__of_columns(
      [&](int i) { return a * b[i]; });
}

template <class T, int N>
constexpr vec<T, N>& operator*=(vec<T, N>& v, matrix<T, N, N> m) {
  return v = v * m;
}

/// `V` is a vector in any address space.
template <class V, class T, int N,
          __ml::if_t<__is_same(__ml::bare_t<V>, vec<T, N>)> = 0>
constexpr V& operator*=(V& v, matrix<T, N, N> m) {
  return v = v * m;
}

template <class T, int Columns, int Rows>
constexpr matrix<T, Rows, Columns> transpose(matrix<T, Columns, Rows> m) {
  return matrix<T, Rows, Columns>::__of([&](int i, int j) { return m[j][i]; });
}

template <class T, int N>
constexpr T determinant(matrix<T, N, N> m) {
  if constexpr (N == 2) {
    return T(float(m[0][0]) * m[1][1] - float(m[1][0]) * m[0][1]);
  } else {
    float sum = 0;
    for (int skipped = 0; skipped < N; ++skipped) {
      const auto minor = matrix<float, N - 1>::__of(
          [&](int i, int j) { return float(m[i + (i >= skipped)][j + 1]); });
      sum += (skipped % 2 ? -1.0f : 1.0f) * m[skipped][0] * determinant(minor);
    }
    return T(sum);
  }
}

#define ML_MATRIX_NAMES(T, columns)             \
  using T##columns##x2 = matrix<T, columns, 2>; \
  using T##columns##x3 = matrix<T, columns, 3>; \
  using T##columns##x4 = matrix<T, columns, 4>;
ML_FOR_EACH_FLOAT_VECTOR(ML_MATRIX_NAMES)

}  // namespace metal
