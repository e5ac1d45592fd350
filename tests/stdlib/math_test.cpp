#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "base/format.h"
#include "stdlib/evaluate.h"

namespace metalloid::test {
namespace {

struct Function {
  const char* call;
  /// The bound for floats. A half may be off by one unit unless this is 0.
  double ulps;
  double (*reference)(double x, double y, double z);
  /// Whether a zero must have the reference's sign.
  bool signs_zero = false;
};

double sin_pi(double x) {
  const double r = std::remainder(x, 2);
  return std::abs(r) == 1 ? 0 : std::sin(r * std::numbers::pi);
}
double cos_pi(double x) { return sin_pi(0.5 - std::abs(std::remainder(x, 2))); }

/// pow, but undefined where exp(y * log(x)) is.
double strict_power(double x, double y) {
  return std::isnan(y * std::log(x)) ? NAN : std::pow(std::abs(x), y);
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

Function with_signed_zero(Function function) {
  function.signs_zero = true;
  return function;
}

#define CASE(call, ulps, ...)                                           \
  Function {                                                            \
    #call, ulps,                                                        \
        []([[maybe_unused]] double x, [[maybe_unused]] double y,        \
           [[maybe_unused]] double z) -> double { return __VA_ARGS__; } \
  }
#define UNARY(name, ulps) with_signed_zero(CASE(name(x), ulps, std::name(x)))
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
    with_signed_zero(CASE(sign(x), 0, x == 0 ? x : (x > 0) - (x < 0))),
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
    CASE(median3(x, T(NAN), T(NAN)), 0, x),
    CASE(fmedian3(T(NAN), T(NAN), x), 0, x),
    CASE(min(x, y), 0, std::fmin(x, y)),
    CASE(ldexp(x, 40 * int(clamp(y, T(-7), T(7)))), 0, std::ldexp(x, 40 * int(std::fmin(std::fmax(y, -7), 7)))),
    CASE(ilogb(x) == (isnan(x) ? FP_ILOGBNAN : FP_ILOGB0), 0, x == 0 || std::isnan(x)),
    CASE(sincos(x, second), 4, std::sin(x)),
    CASE(second, 4, std::cos(x)),
    CASE(modf(x, second), 0, std::isinf(x) ? 0 : x - std::trunc(x)),
    CASE(second, 0, std::trunc(x)),
    CASE(frexp(x, exponent), 0, std::ldexp(x, -exponent_of(x))),
    CASE(isfinite(x) ? exponent : 0, 0, exponent_of(x)),
    CASE(isfinite(x) && x != 0 ? ilogb(x) + 1 : 0, 0, exponent_of(x)),
};
// clang-format on

/// The gap between the values of the type around `exact`.
double ulp_at(double exact, DType dtype = DType::float32) {
  const int least = dtype == DType::float16 ? -14 : -126;
  return std::ldexp(epsilon_of(dtype), std::max(std::ilogb(exact), least));
}

bool is_within(double actual, double exact, double ulps, DType dtype) {
  const double nearest = rounded_to(dtype, exact);
  if (actual == nearest || std::isnan(exact)) {
    return std::isnan(actual) == std::isnan(exact);
  }
  return std::isfinite(exact) &&
         std::abs(actual - exact) <= ulps * ulp_at(exact, dtype);
}

bool is_right(const Function& function, const float* in, double actual,
              DType dtype) {
  const double exact = function.reference(in[0], in[1], in[2]);
  const double ulps =
      dtype == DType::float16 ? std::min(function.ulps, 1.0) : function.ulps;
  const bool is_wrong_zero = function.signs_zero && exact == 0 &&
                             std::signbit(actual) != std::signbit(exact);
  return is_within(actual, exact, ulps, dtype) && !is_wrong_zero;
}

// The errors that MSL allows a fast function of floats. NaN where it promises
// nothing. One that is "implemented as" a formula has the errors of its parts.

double exp_error(double x, double exact) {
  return (3 + std::floor(std::abs(2 * x))) * ulp_at(exact);
}

double log_error(double x, double exact, double near_one, double ulps) {
  return x <= 0 ? NAN : x >= 0.5 && x <= 2 ? near_one : ulps * ulp_at(exact);
}

double log2_error(double x) { return log_error(x, std::log2(x), 0x1p-22, 2); }

/// Of exp2(t), where the product t has an error of its own.
double power_error(double t, double error_of_t) {
  const double exact = std::exp2(t);
  return exact * std::expm1(std::numbers::ln2 * (error_of_t + ulp_at(t))) +
         exp_error(t, exact);
}

double sine_error(double x) {
  return std::abs(x) <= std::numbers::pi ? 0x1p-13 : NAN;
}

double tangent_error(double x, double exact) {
  const double divisor = std::abs(std::cos(x)) - sine_error(x);
  return divisor > 0 ? sine_error(x) * (1 + std::abs(exact)) / divisor : NAN;
}

struct FastFunction {
  /// Its bound is that for halves, which no mode changes.
  Function function;
  double (*error)(double x, double y, double exact);
};

#define FAST(call, half_ulps, reference, error)                       \
  FastFunction {                                                      \
    CASE(call, half_ulps, reference),                                 \
        []([[maybe_unused]] double x, [[maybe_unused]] double y,      \
           [[maybe_unused]] double exact) -> double { return error; } \
  }

// clang-format off
const FastFunction fast_functions[] = {
    FAST(fast::exp(x), 1, std::exp(x), exp_error(x, exact)),
    FAST(fast::exp2(x), 1, std::exp2(x), exp_error(x, exact)),
    FAST(fast::exp10(x), 1, std::pow(10, x), power_error(x * std::log2(10), 0)),
    FAST(fast::log(x), 1, std::log(x), log_error(x, exact, 0x1p-21, 3)),
    FAST(fast::log2(x), 1, std::log2(x), log2_error(x)),
    FAST(fast::log10(x), 1, std::log10(x), log2_error(x) * std::log10(2) + 1.5 * ulp_at(exact)),
    FAST(fast::powr(x, y), 1, strict_power(x, y), power_error(y * std::log2(x), std::abs(y) * log2_error(x))),
    FAST(fast::rsqrt(x), 0.501, 1 / std::sqrt(x), 2 * ulp_at(exact)),
    FAST(fast::sqrt(x), 0, std::sqrt(x), 4.5 * ulp_at(exact)),
    FAST(fast::divide(x, y), 0, x / y, std::abs(y) < 0x1p-126 || std::abs(y) > 0x1p126 ? NAN : 2.5 * ulp_at(exact)),
    FAST(fast::sin(x), 1, std::sin(x), sine_error(x)),
    FAST(fast::cos(x), 1, std::cos(x), sine_error(x)),
    FAST(fast::tan(x), 1, std::tan(x), tangent_error(x, exact)),
    FAST(fast::sincos(x, second), 1, std::sin(x), sine_error(x)),
    FAST(second, 1, std::cos(x), sine_error(x)),
};
// clang-format on

/// MSL lets a denormal operand or result be zero, and leaves infinities open.
bool is_within_fast_bound(const FastFunction& fast, const float* in,
                          double actual) {
  const double exact = fast.function.reference(in[0], in[1], 0);
  const auto is_usual = [](float x) { return std::isnormal(x) || x == 0; };
  if (!is_usual(in[0]) || !is_usual(in[1]) || !(std::abs(exact) < 0x1.ffp127)) {
    return true;
  }
  const double error = fast.error(in[0], in[1], exact);
  return std::isnan(error) || std::abs(actual - exact) <= error ||
         (actual == 0 && std::abs(exact) - error < 0x1p-126);
}

std::string body_of_calls() {
  std::string text =
      "using V = vec<T, 2>;\nconst T x = in[0], y = in[1], z = in[2];\n"
      "T second;\nint exponent;\n";
  for (const Function& function : functions) {
    text += formatted("*out++ = {};\n", function.call);
  }
  for (const FastFunction& fast : fast_functions) {
    text += formatted("*out++ = {};\n", fast.function.call);
  }
  return text;
}
const std::string calls = counted(body_of_calls());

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
  void check_all(DType dtype, const std::vector<float>& xs) {
    const std::vector<float> in = arguments_for(xs, dtype);
    const size_t count = std::size(functions) + std::size(fast_functions);
    const std::vector<float> out = evaluate(
        "float", formatted("using T = {};\n{}", msl_name_of(dtype), calls), in,
        count);
    for (size_t f = 0; f < count; ++f) {
      const FastFunction* fast =
          f < std::size(functions) ? nullptr
                                   : &fast_functions[f - std::size(functions)];
      const Function& function =
          fast != nullptr ? fast->function : functions[f];
      for (size_t i = 0; i < in.size() / 3; ++i) {
        const float* a = &in[i * 3];
        const float actual = out[i * count + f];
        if (fast != nullptr && dtype == DType::float32
                ? !is_within_fast_bound(*fast, a, actual)
                : !is_right(function, a, actual, dtype)) {
          ADD_FAILURE() << formatted("{} of {}, {}, {} is {}, expected {}",
                                     function.call, a[0], a[1], a[2], actual,
                                     function.reference(a[0], a[1], a[2]));
          break;
        }
      }
    }
  }
};
METALLOID_ON_EVERY_DEVICE(Math);

TEST_P(Math, FastExpKeepsItsSpecialValues) {
  const std::vector<float> in = {0,      89,        3e38F, INFINITY,
                                 -3e38F, -INFINITY, NAN};
  std::vector<float> out =
      evaluate("float", "out[0] = fast::exp(in[0]);", in, 1, 1);
  EXPECT_TRUE(std::isnan(out.back()));
  out.pop_back();
  EXPECT_TRUE(all_equal(out, {1, INFINITY, INFINITY, INFINITY, 0, 0}));
}

TEST_P(Math, FloatsOfEverySize) {
  Random random(2);
  std::vector<float> xs = random.floats(10000, -110, 110);
  xs.insert(xs.end(), {88.7F, 127.99F, 3.1415925F, 1.5707963F});
  for (int i = 0; i < 10000; ++i) {
    xs.push_back(float(random.real(-2, 2)));
    const float any = std::bit_cast<float>(uint32_t(random.bits()));
    xs.push_back(std::isnan(any) ? NAN : any);
  }
  check_all(DType::float32, xs);
}

TEST_P(Math, SlowConstantsAreWorkedOutByTheCompiler) {
  std::string body = "using T = float; using V = float2;\n";
  std::vector<std::pair<const Function*, std::array<float, 3>>> cases;
  for (const std::array<float, 3> in :
       {std::array{0.625F, -1.75F, 3.0F}, {7.25F, 2.5F, -0.1F}}) {
    for (const Function& function : functions) {
      const std::string_view call = function.call;
      if (std::isfinite(function.reference(in[0], in[1], in[2])) &&
          call.find("second") == std::string_view::npos &&
          call.find("exponent") == std::string_view::npos &&
          call.find("T(NAN)") == std::string_view::npos) {
        body += formatted(
            "{{ constexpr T x = {}, y = {}, z = {}, v = {}; *out++ = v; }}\n",
            in[0], in[1], in[2], call);
        cases.emplace_back(&function, in);
      }
    }
  }
  const std::vector<float> out =
      evaluate("float", body, std::vector<float>(3), cases.size());
  for (size_t i = 0; i < cases.size(); ++i) {
    const auto& [function, in] = cases[i];
    EXPECT_TRUE(is_right(*function, in.data(), out[i], DType::float32))
        << function->call << " of " << in[0] << " is " << out[i];
  }
}

TEST_P(Math, EveryHalf) {
  std::vector<float> xs;
  for (uint32_t bits = 0; bits < 65536; ++bits) {
    xs.push_back(from_half(uint16_t(bits)));
  }
  check_all(DType::float16, xs);
}

}  // namespace
}  // namespace metalloid::test
