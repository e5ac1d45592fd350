#include "base/format.h"
#include "stdlib/evaluate.h"

namespace metalloid::test {
namespace {

class Overloads : public StdlibTest {
 protected:
  /// What `body` writes to `out`, in one thread whose `in` is 1.5, -2, 4.
  void expect_output(const std::string& body,
                     const std::vector<float>& expected) const {
    const std::vector<float> in = {1.5, -2, 4};
    EXPECT_TRUE(
        all_equal(evaluate("float", body, in, expected.size()), expected));
  }
};
METALLOID_ON_EVERY_DEVICE(Overloads);

std::string error_of(const std::string& expression) {
  try {
    Device::open("cpu")
        .compile(formatted("using namespace metal;\n"
                           "kernel void k(device float* out, constant int& n) "
                           "{{ *out = {}; }}",
                           expression))
        .kernel("k");
  } catch (const CompileError& error) {
    return error.what();
  }
  return "";
}

TEST(WrongArguments, MixedArgumentsAreAsAmbiguousAsOnAMac) {
  for (const char* call : {"clamp(*out, 0, 1)", "max(half(*out), 0.0f)",
                           "max(uint(n), 1)", "sqrt(n)"}) {
    EXPECT_NE(error_of(call).find("ambiguous"), std::string::npos) << call;
  }
}

TEST(WrongArguments, AVectorTakesExactlyItsComponents) {
  for (const char* call :
       {"float4(float2(n), n).x", "float2(1, 2, n).x", "float3(float2(n)).x"}) {
    EXPECT_NE(error_of(call).find("exactly as many components"),
              std::string::npos)
        << call;
  }
}

TEST_P(Overloads, ScalarsSpreadOverVectors) {
  expect_output(R"(
    const float3 v(in[0], in[1], in[2]);
    *out++ = clamp(v, 0, 1).y;
    *out++ = pow(v, 2).z;
    *out++ = mix(v, float3(0), 0.5h).x;
    *out++ = ldexp(v, 3).y;
    *out++ = select(1, 2.5f, v < 0).y;)",
                {0, 16, 0.75, -16, 2.5});
}

TEST_P(Overloads, BfloatsAndDoubles) {
  if (GetParam() == "metal") {
    skip("Metal has no double.");
  }
  expect_output(R"(
    const bfloat b = bfloat(in[0]);
    static_assert(is_same_v<decltype(abs(b)), float>, "");
    static_assert(is_same_v<decltype(sqrt(b)), float>, "");
    const double fine = 1 + double(in[0]) / (1ul << 40);
    *out++ = max(b, 0);
    *out++ = dot(bfloat2(b), bfloat2(2));
    *out++ = (max(fine, 1.0f) - 1) * (1ul << 40);
    *out++ = sqrt(double(in[2]));
    *out++ = isnan(fine);)",
                {1.5, 6, 1.5, 2, 0});
}

TEST_P(Overloads, VectorsOfOtherWidthsAndElements) {
  expect_output(R"(
    const float4 v(in[0], in[1], in[2], 0);
    const vec<float, 8> wide(v, v * 4);
    *out++ = sqrt(wide)[6];
    *out++ = max(wide, 0)[5];
    *out++ = any(signbit(wide));
    *out++ = dot(wide, vec<float, 8>(1));
    *out++ = abs(vec<int8_t, 4>(v)).y;
    *out++ = extract_bits(vec<uint, 8>(wide), 3, 2)[6];)",
                {4, 0, 1, 17.5, 2, 2});
}

TEST_P(Overloads, PackedVectorsInEachSpace) {
  expect_output(R"(
    static constant packed_float3 offset(10, 20, 30);
    threadgroup packed_float3 shared;
    shared = *(const device packed_float3*)in;
    shared += offset;
    device packed_float3* p = (device packed_float3*)out;
    p[0] = shared * 2 - 1;
    p[1] = max(-shared, -20);
    ++p[1];
    p[1][0] = float2(packed_half2(shared.g, offset[2])).y;
    p[2] = packed_float3{in[2]};)",
                {22, 35, 67, 30, -17, -19, 4, 0, 0});
}

TEST_P(Overloads, MatricesAndTheirVectorsAreUpdatedInPlace) {
  expect_output(R"(
    threadgroup float2x2 m;
    m = float2x2(in[0], in[1], in[2], 1);
    m *= 2;
    device float2& v = *(device float2*)out;
    v = float2(1, 10);
    v *= m;)",
                {-37, 28});
}

const std::string unset_constant = counted(R"(
  constant float scale [[function_constant(0)]];
  kernel void k(device int* out) { *out = is_function_constant_defined(scale); })");

TEST_P(Overloads, AskingAboutAFunctionConstantNeedsNoNamespace) {
  const Kernel kernel = compile(unset_constant).kernel("k");
  const Array out = poisoned<int32_t>(1);
  kernel.launch(kernel.plan(Threads{1}), {out});
  EXPECT_EQ(out.to_vector<int32_t>()[0], 0);
}

}  // namespace
}  // namespace metalloid::test
