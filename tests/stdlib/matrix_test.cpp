#include <algorithm>
#include <numeric>

#include "base/format.h"
#include "stdlib/evaluate.h"

namespace metalloid::test {
namespace {

/// Its elements are in MSL's order, column after column.
struct Matrix {
  template <class Element>
  Matrix(int columns, int rows, Element element)
      : columns(columns), rows(rows) {
    for (int i = 0; i < columns * rows; ++i) {
      elements.push_back(static_cast<float>(element(i / rows, i % rows)));
    }
  }

  float at(int column, int row) const { return elements[column * rows + row]; }

  int columns;
  int rows;
  std::vector<float> elements;
};

Matrix product(const Matrix& a, const Matrix& b) {
  return {b.columns, a.rows, [&](int column, int row) {
            float sum = 0;
            for (int k = 0; k < a.columns; ++k) {
              sum += a.at(k, row) * b.at(column, k);
            }
            return sum;
          }};
}

/// By Leibniz's formula.
float determinant(const Matrix& m) {
  std::vector<int> order(m.rows);
  std::iota(order.begin(), order.end(), 0);
  float sum = 0;
  do {
    float term = 1;
    for (int i = 0; i < m.rows; ++i) {
      term *= m.at(i, order[i]);
      for (int j = 0; j < i; ++j) {
        term *= order[j] > order[i] ? -1 : 1;
      }
    }
    sum += term;
  } while (std::next_permutation(order.begin(), order.end()));
  return sum;
}

const std::string calls = counted(R"(
  matrix<T, C, R> a, b;
  matrix<T, C, C> square;
  for (int i = 0; i < 16; ++i) {
    if (i < C * R) a[i / R][i % R] = in[i], b[i / R][i % R] = in[16 + i];
    if (i < C * C) square[i / C][i % C] = in[32 + i];
  }
#define VECTOR(v, n) for (int i = 0; i < n; ++i) *out++ = (v)[i];
#define MATRIX(m, c, r) for (int k = 0; k < c; ++k) VECTOR((m)[k], r)
  MATRIX(a + T(2) * b, C, R)
  MATRIX(a * T(3) - b, C, R)
  MATRIX((matrix<T, C, R>(T(5))), C, R)
  MATRIX(transpose(a), R, C)
  MATRIX(a * square, C, R)
  MATRIX(transpose(b) * a, C, C)
  VECTOR(a * square[0], R)
  VECTOR(b[0] * a, C)
  *out++ = determinant(square);
  a *= square;
  a -= b;
  MATRIX(a, C, R)
)");

std::vector<float> expected_for(const float* in, int columns, int rows) {
  const auto read = [&](int first, int height) {
    return Matrix(columns, height,
                  [&](int c, int r) { return in[first + c * height + r]; });
  };
  const auto transposed = [](const Matrix& m) {
    return Matrix(m.rows, m.columns, [&](int c, int r) { return m.at(r, c); });
  };
  const auto first_column = [](const Matrix& m) {
    return Matrix(1, m.rows, [&](int, int r) { return m.at(0, r); });
  };
  const auto sum = [](float p, const Matrix& x, float q, const Matrix& y) {
    return Matrix(x.columns, x.rows, [&](int c, int r) {
      return p * x.at(c, r) + q * y.at(c, r);
    });
  };
  const Matrix a = read(0, rows);
  const Matrix b = read(16, rows);
  const Matrix square = read(32, columns);
  std::vector<float> values;
  for (const Matrix& each :
       {sum(1, a, 2, b), sum(3, a, -1, b),
        Matrix(columns, rows, [](int c, int r) { return c == r ? 5 : 0; }),
        transposed(a), product(a, square), product(transposed(b), a),
        product(a, first_column(square)),
        product(transposed(first_column(b)), a),
        Matrix(1, 1, [&](int, int) { return determinant(square); }),
        sum(1, product(a, square), -1, b)}) {
    values.insert(values.end(), each.elements.begin(), each.elements.end());
  }
  return values;
}

class Matrices : public StdlibTest {
 protected:
  void check_all(const char* type, int columns, int rows) {
    constexpr size_t arity = 48;
    constexpr size_t threads = 200;
    // Every result of numbers this small is exact, even as a half.
    std::vector<float> in;
    for (const int value : Random(7).integers<int>(arity * threads, 7)) {
      in.push_back(static_cast<float>(value - 3));
    }
    std::vector<float> expected;
    for (size_t i = 0; i < threads; ++i) {
      const auto values = expected_for(&in[i * arity], columns, rows);
      expected.insert(expected.end(), values.begin(), values.end());
    }
    const std::string body =
        formatted("using T = {};\nconstexpr int C = {}, R = {};{}", type,
                  columns, rows, calls);
    EXPECT_TRUE(
        all_equal(evaluate("float", body, in, expected.size() / threads, arity),
                  expected));
  }
};
METALLOID_ON_EVERY_DEVICE(Matrices);

TEST_P(Matrices, Float4x3) { check_all("float", 4, 3); }
TEST_P(Matrices, SlowHalf2x4) { check_all("half", 2, 4); }
TEST_P(Matrices, SlowHalf3x2) { check_all("half", 3, 2); }

}  // namespace
}  // namespace metalloid::test
