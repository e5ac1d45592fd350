#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "stdlib/evaluate.h"

namespace metalloid::test {
namespace {

struct Function {
  const char* call;
  /// The bound for floats. A half may be off by one unit unless this is 0.
  double ulps;
  double (*reference)(double x, double y, double z);
};

double sin_pi(double x) {
  const double r = std::remainder(x, 2);
  return std::abs(r) == 1 ? 0 : std::sin(r * std::numbers::pi);
}
double cos_pi(double x) { return sin_pi(0.5 - std::abs(std::remainder(x, 2))); }

/// pow, but undefined where exp(y * log(x)) is.
double strict_power(double x, double y) {
  return std::isnan(y * std::log(x)) ? NAN : std::pow(x, y);
}

double median_or_zero(double x, double y, double z) {
  if (std::isnan(x) || std::isnan(y) || std::isnan(z)) {
    return 0;
  }
  std::array values{x, y, z};
  std::ranges::sort(values);
  return values[1];
}

int exponent_of(double x) {
  return std::isfinite(x) && x != 0 ? std::ilogb(x) + 1 : 0;
}

#define CASE(call, ulps, ...)                                           \
  Function {                                                            \
    #call, ulps,                                                        \
        []([[maybe_unused]] double x, [[maybe_unused]] double y,        \
           [[maybe_unused]] double z) -> double { return __VA_ARGS__; } \
  }
#define UNARY(name, ulps) CASE(name(x), ulps, std::name(x))
#define BINARY(name, ulps) CASE(name(x, y), ulps, std::name(x, y))

// clang-format off
const Function functions[] = {
    UNARY(exp, 4), UNARY(exp2, 4), UNARY(log, 4), UNARY(log2, 4), UNARY(log10, 4),
    UNARY(sin, 4), UNARY(cos, 4), UNARY(tan, 6), UNARY(asin, 4), UNARY(acos, 4), UNARY(atan, 5),
    UNARY(sinh, 4), UNARY(cosh, 4), UNARY(tanh, 5), UNARY(asinh, 4), UNARY(acosh, 4), UNARY(atanh, 5),
    UNARY(sqrt, 0), UNARY(fabs, 0), UNARY(abs, 0), UNARY(floor, 0), UNARY(ceil, 0), UNARY(trunc, 0),
    UNARY(rint, 0), UNARY(round, 0), UNARY(isnan, 0), UNARY(isinf, 0), UNARY(isfinite, 0),
    BINARY(pow, 16), BINARY(atan2, 6), BINARY(fmod, 0), BINARY(fdim, 0), BINARY(fmax, 0), BINARY(fmin, 0),
    BINARY(isunordered, 0),
    CASE(exp10(x), 4, std::pow(10, x)),
    CASE(rsqrt(x), 0.501, 1 / std::sqrt(x)),
    CASE(sinpi(x), 4, sin_pi(x)),
    CASE(cospi(x), 4, cos_pi(x)),
    CASE(tanpi(x), 6, sin_pi(x) / cos_pi(x)),
    CASE(fract(x), 1, std::isinf(x) ? 0 : x - std::floor(x)),
    CASE(fract(x) >= 1, 0, false),
    CASE(sign(x), 0, (x > 0) - (x < 0)),
    CASE(saturate(x), 0, std::fmin(std::fmax(x, 0), 1)),
    CASE(ldexp(x, -9), 0, std::ldexp(x, -9)),
    CASE(step(x, y), 0, y < x ? 0 : 1),
    CASE(max(x, y), 0, std::fmax(x, y)),
    CASE(min3(x, y, z), 0, std::fmin(std::fmin(x, y), z)),
    CASE(clamp(x, y, z), 0, std::fmin(std::fmax(x, y), z)),
    CASE(select(x, y, z < 0), 0, z < 0 ? y : x),
    CASE(fma(x, y, z), 0.501, std::fma(x, y, z)),
    CASE(x + y, 0, x + y), CASE(x - y, 0, x - y), CASE(x * y, 0, x * y), CASE(x / y, 0, x / y),
    CASE((V(x, y) * V(y, z)).y, 0, y * z),
    CASE(exp2(V(y, x)).y, 4, std::exp2(x)),
    BINARY(copysign, 0),
    CASE(divide(x, y), 0, x / y),
    CASE(powr(fabs(x), y), 16, strict_power(std::abs(x), y)),
    CASE(max3(x, y, z), 0, std::fmax(std::fmax(x, y), z)),
    CASE(fmax3(x, y, z), 0, std::fmax(std::fmax(x, y), z)),
    CASE(fmin3(x, y, z), 0, std::fmin(std::fmin(x, y), z)),
    CASE(isnan(x) || isnan(y) || isnan(z) ? T(0) : fmedian3(x, y, z), 0, median_or_zero(x, y, z)),
    CASE(sincos(x, second), 4, std::sin(x)),
    CASE(second, 4, std::cos(x)),
    CASE(modf(x, second), 0, std::isinf(x) ? 0 : x - std::trunc(x)),
    CASE(second, 0, std::trunc(x)),
    CASE(frexp(x, exponent), 0, std::ldexp(x, -exponent_of(x))),
    CASE(isfinite(x) ? exponent : 0, 0, exponent_of(x)),
    CASE(isfinite(x) && x != 0 ? ilogb(x) + 1 : 0, 0, exponent_of(x)),
};
// clang-format on

bool is_within(double actual, double exact, double ulps, DType dtype) {
  const double nearest = rounded_to(dtype, exact);
  if (actual == nearest || std::isnan(exact)) {
    return std::isnan(actual) == std::isnan(exact);
  }
  const int least = dtype == DType::float16 ? -14 : -126;
  const double unit =
      std::ldexp(epsilon_of(dtype), std::max(std::ilogb(exact), least));
  return std::isfinite(exact) && std::abs(actual - exact) <= ulps * unit;
}

/// Every triple of special values, then `xs` with random partners.
std::vector<float> arguments_for(const std::vector<float>& xs, DType dtype) {
  const float special[] = {0,           -0.0f,    1,         -1,     0.5f,
                           -2.5f,       3,        45,        1e-45f, 3.4e38f,
                           0.49999997f, INFINITY, -INFINITY, NAN};
  std::vector<float> arguments;
  for (float x : special) {
    for (float y : special) {
      for (float z : special) {
        arguments.insert(arguments.end(), {x, y, z});
      }
    }
  }
  Random random(1);
  for (float x : xs) {
    arguments.insert(arguments.end(),
                     {x, float(random.real(-9, 9)), float(random.real(-9, 9))});
  }
  for (float& argument : arguments) {
    argument = float(rounded_to(dtype, argument));
  }
  return arguments;
}

class Math : public StdlibTest {
 protected:
  void check_all(const std::string& type, DType dtype,
                 const std::vector<float>& xs) {
    std::string body =
        "using T = " + type +
        "; using V = vec<T, 2>;\nconst T x = in[0], y = in[1], z = in[2];\n"
        "T second;\nint exponent;\n";
    for (const Function& function : functions) {
      body += std::string("*out++ = ") + function.call + ";\n";
    }
    const std::vector<float> in = arguments_for(xs, dtype);
    const size_t count = std::size(functions);
    const std::vector<float> out = evaluate("float", body, in, count);
    for (size_t f = 0; f < count; ++f) {
      const double ulps = dtype == DType::float16
                              ? std::min(functions[f].ulps, 1.0)
                              : functions[f].ulps;
      for (size_t i = 0; i < in.size() / 3; ++i) {
        const float* a = &in[i * 3];
        const double exact = functions[f].reference(a[0], a[1], a[2]);
        if (!is_within(out[i * count + f], exact, ulps, dtype)) {
          ADD_FAILURE() << functions[f].call << " of " << a[0] << ", " << a[1]
                        << ", " << a[2] << " is " << out[i * count + f]
                        << ", expected " << exact;
          break;
        }
      }
    }
  }
};
METALLOID_ON_EVERY_DEVICE(Math);

TEST_P(Math, FastExpIsWithinItsOwnBound) {
  std::vector<float> xs = Random(3).floats(20000, -90, 90);
  const std::vector<float> small = Random(4).floats(20000);
  xs.insert(xs.end(), small.begin(), small.end());
  xs.insert(xs.end(), {88.7f, 89, 3e38f, -3e38f, INFINITY, -INFINITY, NAN, 0});
  const std::vector<float> out =
      evaluate("float", "out[0] = fast::exp(in[0]);", xs, 1, 1);
  for (size_t i = 0; i < xs.size(); ++i) {
    const double exact = std::exp(double{xs[i]});
    const double ulps = 3 + std::floor(std::abs(2.0 * xs[i]));
    ASSERT_TRUE((exact < 0x1p-126 && out[i] == 0) ||
                (exact > 0 && is_within(out[i], exact, ulps, DType::float32)) ||
                (std::isnan(exact) && std::isnan(out[i])))
        << "of " << xs[i] << " it is " << out[i];
  }
  EXPECT_EQ(out.back(), 1);
}

TEST_P(Math, FloatsOfEverySize) {
  Random random(2);
  std::vector<float> xs = random.floats(10000, -110, 110);
  for (int i = 0; i < 10000; ++i) {
    xs.push_back(float(random.real(-2, 2)));
    const float any = std::bit_cast<float>(uint32_t(random.bits()));
    xs.push_back(std::isnan(any) ? NAN : any);
  }
  check_all("float", DType::float32, xs);
}

TEST_P(Math, EveryHalf) {
  std::vector<float> xs;
  for (uint32_t bits = 0; bits < 65536; ++bits) {
    xs.push_back(from_half(uint16_t(bits)));
  }
  check_all("half", DType::float16, xs);
}

}  // namespace
}  // namespace metalloid::test
