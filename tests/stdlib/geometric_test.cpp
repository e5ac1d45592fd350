#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/format.h"
#include "stdlib/evaluate.h"

namespace metalloid::test {
namespace {

using Vector = std::vector<double>;

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// p * a + q * b.
Vector combined(double p, const Vector& a, double q, const Vector& b) {
  Vector result;
  for (size_t i = 0; i < a.size(); ++i) {
    result.push_back(p * a[i] + q * b[i]);
  }
  return result;
}

Vector refracted(const Vector& incident, const Vector& normal, double eta) {
  const double cosine = dot(normal, incident);
  const double k = 1 - eta * eta * (1 - cosine * cosine);
  return k < 0 ? Vector(normal.size())
               : combined(eta, incident, -eta * cosine - std::sqrt(k), normal);
}

Vector smooth_steps(const Vector& a) {
  Vector result;
  for (const double x : a) {
    const double t = std::clamp(x + 0.5, 0.0, 1.0);
    result.push_back(3 * t * t - 2 * t * t * t);
  }
  return result;
}

Vector mixed(const Vector& a, const Vector& b, const Vector& c) {
  Vector result;
  for (size_t i = 0; i < a.size(); ++i) {
    result.push_back(a[i] * (1 - std::abs(c[i])) + b[i] * std::abs(c[i]));
  }
  return result;
}

/// Each call with its value.
std::vector<std::pair<std::string, Vector>> cases_for(const Vector& a,
                                                      const Vector& b,
                                                      const Vector& c) {
  const Vector gap = combined(1, a, -1, b);
  const double length = std::sqrt(dot(a, a));
  std::vector<std::pair<std::string, Vector>> cases = {
      {"dot(a, b)", {dot(a, b)}},
      {"length(a)", {length}},
      {"fast::length(a)", {length}},
      {"length_squared(a)", {dot(a, a)}},
      {"distance(a, b)", {std::sqrt(dot(gap, gap))}},
      {"fast::distance(a, b)", {std::sqrt(dot(gap, gap))}},
      {"distance_squared(a, b)", {dot(gap, gap)}},
      {"normalize(a)", combined(1 / length, a, 0, a)},
      {"fast::normalize(a)", combined(1 / length, a, 0, a)},
      {"faceforward(a, b, c)", combined(dot(b, c) < 0 ? 1 : -1, a, 0, a)},
      {"reflect(a, b)", combined(1, a, -2 * dot(a, b) / dot(b, b), b)},
      {"refract(a, b, T(0.5))", refracted(a, b, 0.5)},
      {"refract(a, b, T(2))", refracted(a, b, 2)},
      {"mix(a, b, fabs(c))", mixed(a, b, c)},
      {"smoothstep(V(-0.5), V(0.5), a)", smooth_steps(a)}};
  if (a.size() == 3) {
    cases.push_back({"cross(a, b)",
                     {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2],
                      a[0] * b[1] - a[1] * b[0]}});
  }
  return cases;
}

std::string body_for(DType dtype, size_t width) {
  const Vector ones(width, 1);
  std::string body = formatted(
      "using T = {0}; using V = vec<T, {1}>;\nV a, b, c;\n"
      "for (int i = 0; i < {1}; ++i) {{\n"
      "  a[i] = in[i]; b[i] = in[{1} + i]; c[i] = in[2 * {1} + i];\n}}\n",
      msl_name_of(dtype), width);
  for (const auto& [call, value] : cases_for(ones, ones, ones)) {
    body += formatted(
        "{{ const V v = V({}); for (int i = 0; i < {}; ++i) *out++ = v[i]; "
        "}}\n",
        call, value.size());
  }
  return body;
}
const std::string of_floats = counted(body_for(DType::float32, 3));

class Geometric : public StdlibTest {
 protected:
  void check_all(DType dtype, size_t width) {
    const Vector ones(width, 1);
    size_t results = 0;
    for (const auto& [call, value] : cases_for(ones, ones, ones)) {
      results += value.size();
    }
    // With multiples of 1/16, a test of a sum's sign is never in doubt.
    std::vector<float> in;
    for (const int count : Random(6).integers<int>(3 * width * 1000, 33)) {
      in.push_back(static_cast<float>(count - 16) / 16);
    }
    const std::vector<float> out =
        evaluate("float", body_for(dtype, width), in, results, 3 * width);
    const double bound = (dtype == DType::float16 ? 1 : 8) * epsilon_of(dtype);
    auto actual = out.begin();
    for (auto first = in.begin(); first != in.end(); first += 3 * width) {
      const auto vector = [&](size_t i) {
        return Vector(first + i * width, first + (i + 1) * width);
      };
      for (const auto& [call, value] :
           cases_for(vector(0), vector(1), vector(2))) {
        for (const double expected : value) {
          const double got = *actual++;
          ASSERT_TRUE(std::isnan(expected)
                          ? std::isnan(got)
                          : is_close(got, expected, {bound, bound}))
              << call << " at " << first - in.begin() << " is " << got
              << ", expected " << expected;
        }
      }
    }
  }
};
METALLOID_ON_EVERY_DEVICE(Geometric);

TEST_P(Geometric, Float3) { check_all(DType::float32, 3); }
TEST_P(Geometric, SlowHalf4) { check_all(DType::float16, 4); }
TEST_P(Geometric, SlowFloat2) { check_all(DType::float32, 2); }
TEST_P(Geometric, SlowHalf3) { check_all(DType::float16, 3); }

}  // namespace
}  // namespace metalloid::test
