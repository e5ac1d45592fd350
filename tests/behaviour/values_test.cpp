#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "support/fixture.h"

// Results that MSL defines, on values that the compiler cannot see.
namespace metalloid::test {
namespace {

using Values = DeviceTest;
METALLOID_ON_EVERY_DEVICE(Values);

template <class T>
int64_t saturated(float value) {
  using Range = std::numeric_limits<T>;
  const long double clamped =
      std::clamp<long double>(value, Range::min(), Range::max());
  return std::isnan(value) ? 0 : static_cast<int64_t>(static_cast<T>(clamped));
}

TEST_P(Values, FloatToIntegerSaturatesAndNanGivesZero) {
  const Kernel kernel = compile(R"(
    #include <metal_stdlib>
    using namespace metal;
    template <typename T> T converted(float x) { return static_cast<T>(x); }
    kernel void convert(device long* out, device const float* in,
                        uint id [[thread_position_in_grid]]) {
      const float x = in[id];
      out += id * 10;
      out[0] = char(x);
      out[1] = uchar(x);
      out[2] = (short)x;
      out[3] = converted<ushort>(x);
      out[4] = int(x);
      out[5] = static_cast<uint>(x);
      out[6] = long(x);
      out[7] = long(ulong(x));
      out[8] = char4(float4(x)).z;
      out[9] = uint2(float2(x)).y;
    })")
                            .kernel("convert");
  const std::vector<float> in{
      128,    -1,    NAN,    INFINITY, -INFINITY, 255.9, -0.9,   -129,
      32768,  70000, -70000, 3e9,      -3e9,      5e9,   0x1p31, 0x1p63,
      0x1p64, -1e19, 127.5,  -128.5,   12345.6,   0};
  std::vector<int64_t> expected;
  for (const float x : in) {
    expected.insert(
        expected.end(),
        {saturated<int8_t>(x), saturated<uint8_t>(x), saturated<int16_t>(x),
         saturated<uint16_t>(x), saturated<int32_t>(x), saturated<uint32_t>(x),
         saturated<int64_t>(x), saturated<uint64_t>(x), saturated<int8_t>(x),
         saturated<uint32_t>(x)});
  }
  const Array out = poisoned<int64_t>(expected.size());
  kernel.launch(kernel.plan(Threads{in.size()}), {out, upload(in)});
  EXPECT_TRUE(all_equal(out, expected));
}

TEST_P(Values, MathIsSafeByDefault) {
  const Kernel kernel = compile(R"(
    #include <metal_stdlib>
    using namespace metal;
    kernel void probe(device uint* out, device const uint* bits,
                      device const float* in, device int* sink) {
      const float denormal = as_type<float>(bits[0]);
      const float nan = in[0], large = in[1], tenth = in[2], steep = in[3];
      const int zero = int(bits[1]), count = int(bits[2]), least = int(bits[3]);
      *out++ = denormal > 0;
      *out++ = as_type<uint>(denormal);
      *out++ = as_type<uint>(denormal * 2.0f);
      *out++ = isnan(nan) && nan != nan;
      *out++ = isnan(nan * 0.0f);
      *out++ = (large + 1.0f) - large == 0.0f;
      *out++ = max(nan, 1.0f) == 1.0f && min(1.0f, nan) == 1.0f;
      *out++ = tenth == 0.1;
      *out++ = tanh(steep) == 1.0f && tanh(steep + 55.0f) == 1.0f;
      *out++ = 1u << count;
      *out++ = 0x80000000u >> count;
      *out++ = clz(uint(zero)) + ctz(ushort(zero));
      *out++ = fract(-tenth * 1e-9f) < 1.0f;
      *out++ = uint(float(half(in[4]) + 1.0h + 1.0h));
      // Any value is right here, but the launch must end.
      *sink = count / zero + count % zero + least / (zero - 1);
    })")
                            .kernel("probe");
  const std::vector<uint32_t> expected{1, 1, 2, 1,          1,  1, 1,
                                       1, 1, 2, 0x40000000, 48, 1, 2048};
  const Array out = poisoned<uint32_t>(expected.size());
  kernel.launch(kernel.plan(Threads{1}),
                {out, upload<uint32_t>({1, 0, 33, 0x80000000}),
                 upload<float>({NAN, 1e10, 0.1, 45, 2048}), poisoned<int>(1)});
  EXPECT_TRUE(all_equal(out, expected));
}

TEST_P(Values, FastMathIsOnlyOnRequest) {
  constexpr std::string_view source = R"(
    #include <metal_stdlib>
    using namespace metal;
    kernel void soft(device float* x, uint id [[thread_position_in_grid]]) {
    #ifdef __FAST_MATH__
      x[id] = 1 / (1 + exp(-x[id]));
    #else
      x[id] = -1;
    #endif
    })";
  will_compile(source);
  const Kernel fast = compile(source, {.math = Math::fast}).kernel("soft");
  const Kernel safe = compile(source).kernel("soft");
  auto expected = Random(1).reals(500, DType::float32, -8, 8);
  const Array x = upload_as(device(), expected, DType::float32);
  for (double& value : expected) {
    value = 1 / (1 + std::exp(-value));
  }
  fast.launch(fast.plan(Threads{500}), {x});
  EXPECT_TRUE(all_close(x, expected, {.relative = 1e-5}));
  safe.launch(safe.plan(Threads{500}), {x});
  EXPECT_TRUE(all_close(x, -1.0, {}));
}

TEST_P(Values, HalfAndBfloatRoundAfterEachOperation) {
  const Library library = compile(R"(
    #include <metal_stdlib>
    using namespace metal;
    template <typename T>
    kernel void arithmetic(device T* out, device const T* a, device const T* b,
                           device const float* wide, uint id [[thread_position_in_grid]]) {
      const T x = a[id], y = b[id];
      const vec<T, 2> pair = vec<T, 2>(x, y) * vec<T, 2>(y, y);
      out += id * 8;
      out[0] = x + y;
      out[1] = (x - y) + x;
      out[2] = x * y;
      out[3] = x / y;
      out[4] = T(wide[id]);
      out[5] = x < y ? -x : y;
      out[6] = pair.x;
      out[7] = pair.y;
    }
    template [[host_name("half")]] kernel decltype(arithmetic<half>) arithmetic<half>;
    template [[host_name("bfloat")]] kernel decltype(arithmetic<bfloat>) arithmetic<bfloat>;
    )");
  constexpr size_t count = 2000;
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    Random random(2);
    const auto a = random.reals(count, dtype, -100, 100);
    const auto b = random.reals(count, dtype, 0.001, 3);
    auto wide = random.floats(count);
    for (size_t i = 0; i < count; ++i) {
      // Half's denormals and overflow, and then exact ties.
      wide[i] =
          i < 1500
              ? std::ldexp(wide[i], static_cast<int>(i % 46) - 26)
              : static_cast<float>(1 + epsilon_of(dtype) / 2 * double(i % 64));
    }
    std::vector<double> expected;
    for (size_t i = 0; i < count; ++i) {
      const double x = a[i];
      const double y = b[i];
      for (const double exact :
           {x + y, rounded_to(dtype, x - y) + x, x * y, x / y, double{wide[i]},
            x < y ? -x : y, x * y, y * y}) {
        expected.push_back(rounded_to(dtype, exact));
      }
    }
    const Kernel kernel = library.kernel(msl_name_of(dtype));
    const Array out = poisoned({count, 8}, dtype);
    kernel.launch(kernel.plan(Threads{count}),
                  {out, upload_as(device(), a, dtype),
                   upload_as(device(), b, dtype), upload(wide)});
    EXPECT_TRUE(all_close(out, expected, {})) << name_of(dtype);
  }
}

TEST_P(Values, VectorsAndAsType) {
  const Kernel kernel = compile(R"(
    #include <metal_stdlib>
    using namespace metal;
    kernel void vectors(device float4* out, device uint4* words,
                        device const float3* padded, device const packed_float3* packed,
                        device const uchar4* bytes, uint id [[thread_position_in_grid]]) {
      const float3 a = padded[id], b = packed[id];
      out[id * 3] = float4(cross(a, b), dot(a, b));
      float4 v = float4(a.zy, b.xx) * 2 + 1;
      v.wx = v.xw;
      v.yz += b.yz;
      out[id * 3 + 1] = v;
      out[id * 3 + 2] = float4(select(a, b, a < b), float(any(a > b)));
      const uchar4 wrapped = bytes[id] * uchar4(3) + uchar4(200);
      words[id] = uint4(as_type<uint>(wrapped), as_type<uint>(a.x),
                        as_type<uint>(half2(a.xy)),
                        as_type<uint2>(as_type<ulong>(b.xy)).y);
    })")
                            .kernel("vectors");
  constexpr size_t count = 300;
  Random random(3);
  const auto padded = random.floats(count * 4);
  const auto packed = random.floats(count * 3);
  const auto bytes = random.integers<uint8_t>(count * 4);
  std::vector<double> expected;
  std::vector<uint32_t> expected_words;
  for (size_t i = 0; i < count; ++i) {
    const float* a = &padded[i * 4];
    const float* b = &packed[i * 3];
    const auto product = [&](int m, int n) { return double{a[m]} * b[n]; };
    expected.insert(
        expected.end(),
        {product(1, 2) - product(2, 1), product(2, 0) - product(0, 2),
         product(0, 1) - product(1, 0),
         product(0, 0) + product(1, 1) + product(2, 2), 2.0 * b[0] + 1,
         2.0 * a[1] + 1 + b[1], 2.0 * b[0] + 1 + b[2], 2.0 * a[2] + 1,
         std::max(a[0], b[0]), std::max(a[1], b[1]), std::max(a[2], b[2]),
         a[0] > b[0] || a[1] > b[1] || a[2] > b[2] ? 1.0 : 0.0});
    uint32_t wrapped = 0;
    for (int byte = 0; byte < 4; ++byte) {
      wrapped |= (bytes[i * 4 + byte] * 3U + 200U) % 256 << (8 * byte);
    }
    expected_words.insert(expected_words.end(),
                          {wrapped, std::bit_cast<uint32_t>(a[0]),
                           to_half(a[0]) | uint32_t{to_half(a[1])} << 16,
                           std::bit_cast<uint32_t>(b[1])});
  }
  const Array out = poisoned<float>(count * 12);
  const Array words = poisoned<uint32_t>(count * 4);
  kernel.launch(kernel.plan(Threads{count}),
                {out, words, upload(padded), upload(packed), upload(bytes)});
  EXPECT_TRUE(all_close(out, expected, {.absolute = 1e-6}));
  EXPECT_TRUE(all_equal(words, expected_words));
}

TEST_P(Values, AtomicsUnderContention) {
  const Kernel kernel = compile(R"(
    #include <metal_stdlib>
    using namespace metal;
    constant memory_order relaxed = memory_order_relaxed;
    kernel void contend(device atomic_uint* u, device atomic_int* s, device atomic_float* f,
                        device uint* tickets, device const uint* in,
                        uint id [[thread_position_in_grid]]) {
      const uint x = in[id];
      tickets[id] = atomic_fetch_add_explicit(&u[0], 1u, relaxed);
      atomic_fetch_sub_explicit(&u[1], x, relaxed);
      atomic_fetch_max_explicit(&u[2], x, relaxed);
      atomic_fetch_xor_explicit(&u[3], x, relaxed);
      atomic_fetch_or_explicit(&u[4], x & 0x0f0f0f0fu, relaxed);
      atomic_fetch_and_explicit(&u[5], x | 0x00ff00ffu, relaxed);
      // Whatever is swapped out is added to u[7], so no value is lost.
      atomic_fetch_add_explicit(&u[7], atomic_exchange_explicit(&u[6], x, relaxed), relaxed);
      atomic_fetch_min_explicit(&s[0], int(x), relaxed);
      atomic_fetch_max_explicit(&s[1], int(x), relaxed);
      atomic_fetch_add_explicit(f, float(x % 8), relaxed);
    })")
                            .kernel("contend");
  constexpr uint32_t count = 100000;
  const auto in = Random(4).integers<uint32_t>(count);
  std::vector<uint32_t> expected{0, 0, 0, 0, 0, ~0U, 0, 0};
  const Array u = upload(expected);
  std::vector<int32_t> extremes{0, 0};
  const Array s = upload(extremes);
  float total = 0;
  for (const uint32_t x : in) {
    expected = {expected[0] + 1,
                expected[1] - x,
                std::max(expected[2], x),
                expected[3] ^ x,
                expected[4] | (x & 0x0f0f0f0f),
                expected[5] & (x | 0x00ff00ff),
                expected[6] + x};
    extremes[0] = std::min(extremes[0], static_cast<int32_t>(x));
    extremes[1] = std::max(extremes[1], static_cast<int32_t>(x));
    total += static_cast<float>(x % 8);
  }
  const Array f = upload<float>({0});
  const Array tickets = poisoned<uint32_t>(count);
  kernel.launch(kernel.plan(Threads{count}), {u, s, f, tickets, upload(in)});

  auto results = u.to_vector<uint32_t>();
  results[6] += results[7];
  results.pop_back();
  EXPECT_TRUE(all_equal(results, expected));
  EXPECT_TRUE(all_equal(s, extremes));
  EXPECT_EQ(f.to_vector<float>()[0], total);
  std::vector<int> drawn(count);
  for (const uint32_t ticket : tickets.to_vector<uint32_t>()) {
    ++drawn.at(ticket);
  }
  EXPECT_TRUE(all_equal(drawn, std::vector<int>(count, 1)));
}

}  // namespace
}  // namespace metalloid::test
