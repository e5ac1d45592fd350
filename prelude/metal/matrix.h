// <metal_matrix>. A matrix is an array of its columns.

namespace __ml {

template <int Count, class... A>
concept AllElements = sizeof...(A) == Count && (Number<A> && ...);

template <int A, int B>
concept Equal = A == B;

}  // namespace __ml

namespace metal {

template <class T, int Columns, int Rows = Columns>
struct matrix {
  using __column = __ml::vector_t<T, Rows>;

  __column columns[Columns];

  matrix() = default;
  template <__ml::Number S>
  ML_CONSTEXPR explicit matrix(S diagonal) : columns{} {
    for (int i = 0; i < Columns && i < Rows; ++i) {
      columns[i][i] = T(diagonal);
    }
  }
  ML_CONSTEXPR matrix(__column a, __column b)
    requires __ml::Equal<Columns, 2>
      : columns{a, b} {}
  ML_CONSTEXPR matrix(__column a, __column b, __column c)
    requires __ml::Equal<Columns, 3>
      : columns{a, b, c} {}
  ML_CONSTEXPR matrix(__column a, __column b, __column c, __column d)
    requires __ml::Equal<Columns, 4>
      : columns{a, b, c, d} {}
  template <class... A>
    requires __ml::AllElements<Columns * Rows, A...>
  ML_CONSTEXPR matrix(A... elements) : columns{} {
    int next = 0;
    ((columns[next / Rows][next % Rows] = T(elements), ++next), ...);
  }
  template <class U>
  ML_CONSTEXPR explicit matrix(const matrix<U, Columns, Rows>& other)
      : columns{} {
    for (int i = 0; i < Columns; ++i) {
      columns[i] = __column(other[i]);
    }
  }

  ML_CONSTEXPR __column& operator[](int i) { return columns[i]; }
  ML_CONSTEXPR const __column& operator[](int i) const { return columns[i]; }

#define ML_MATRIX_ASSIGNMENT(op, Operand, part)       \
  ML_CONSTEXPR matrix& operator op(Operand operand) { \
    for (int i = 0; i < Columns; ++i) {               \
      columns[i] op part;                             \
    }                                                 \
    return *this;                                     \
  }
  ML_MATRIX_ASSIGNMENT(+=, const matrix&, operand[i])
  ML_MATRIX_ASSIGNMENT(-=, const matrix&, operand[i])
  ML_MATRIX_ASSIGNMENT(*=, T, operand)
  ML_MATRIX_ASSIGNMENT(/=, T, operand)
  ML_CONSTEXPR matrix& operator*=(const matrix<T, Columns, Columns>& other) {
    return *this = *this * other;
  }

  friend ML_CONSTEXPR matrix operator-(matrix m) { return m *= T(-1); }
  template <__ml::Number S>
  friend ML_CONSTEXPR matrix operator*(matrix m, S scale) {
    return m *= T(scale);
  }
  template <__ml::Number S>
  friend ML_CONSTEXPR matrix operator*(S scale, matrix m) {
    return m *= T(scale);
  }
  template <__ml::Number S>
  friend ML_CONSTEXPR matrix operator/(matrix m, S scale) {
    return m /= T(scale);
  }
  friend ML_CONSTEXPR __column operator*(const matrix& m,
                                         __ml::vector_t<T, Columns> v) {
    __column sum = m[0] * v[0];
    for (int i = 1; i < Columns; ++i) {
      sum += m[i] * v[i];
    }
    return sum;
  }
  friend ML_CONSTEXPR __ml::vector_t<T, Columns> operator*(__column v,
                                                           const matrix& m) {
    __ml::vector_t<T, Columns> result{};
    for (int i = 0; i < Columns; ++i) {
      result[i] = T(__ml::float_dot(v, m[i]));
    }
    return result;
  }
};

template <class T, int Columns, int Rows>
ML_CONSTEXPR auto operator+(matrix<T, Columns, Rows> a,
                            const matrix<T, Columns, Rows>& b) {
  return a += b;
}
template <class T, int Columns, int Rows>
ML_CONSTEXPR auto operator-(matrix<T, Columns, Rows> a,
                            const matrix<T, Columns, Rows>& b) {
  return a -= b;
}
template <class T, int Columns, int Inner, int Rows>
ML_CONSTEXPR auto operator*(const matrix<T, Inner, Rows>& a,
                            const matrix<T, Columns, Inner>& b) {
  matrix<T, Columns, Rows> product{};
  for (int i = 0; i < Columns; ++i) {
    product[i] = a * b[i];
  }
  return product;
}

template <class T, int Columns, int Rows>
ML_CONSTEXPR auto transpose(const matrix<T, Columns, Rows>& m) {
  matrix<T, Rows, Columns> result{};
  for (int i = 0; i < Columns; ++i) {
    for (int j = 0; j < Rows; ++j) {
      result[j][i] = m[i][j];
    }
  }
  return result;
}

template <class T, int N>
ML_CONSTEXPR T determinant(const matrix<T, N, N>& m) {
  if constexpr (N == 2) {
    return T(float(m[0].x) * m[1].y - float(m[1].x) * m[0].y);
  } else {
    float sum = 0;
    for (int skipped = 0; skipped < N; ++skipped) {
      matrix<float, N - 1> minor{};
      for (int i = 0; i < N - 1; ++i) {
        for (int j = 0; j < N - 1; ++j) {
          minor[i][j] = m[i + (i >= skipped)][j + 1];
        }
      }
      sum += (skipped % 2 ? -1.0f : 1.0f) * m[skipped].x * determinant(minor);
    }
    return T(sum);
  }
}

#define ML_MATRIX_NAMES(T, columns)             \
  using T##columns##x2 = matrix<T, columns, 2>; \
  using T##columns##x3 = matrix<T, columns, 3>; \
  using T##columns##x4 = matrix<T, columns, 4>;

ML_MATRIX_NAMES(float, 2)
ML_MATRIX_NAMES(float, 3)
ML_MATRIX_NAMES(float, 4)
ML_MATRIX_NAMES(half, 2)
ML_MATRIX_NAMES(half, 3)
ML_MATRIX_NAMES(half, 4)

}  // namespace metal
