#include <array>
#include <cstring>

#include "base/format.h"
#include "support/fixture.h"

namespace metalloid::test {
namespace {

using Arguments = DeviceTest;
METALLOID_ON_EVERY_DEVICE(Arguments);

constexpr std::string_view source = R"(
#include <metal_stdlib>
using namespace metal;

kernel void scale(device float4* out, device const float4* in, constant uchar& factor,
                  uint id [[thread_position_in_grid]]) {
  out[id] = in[id] * float(factor);
}

struct Inner { half weight; bool enabled; };
struct Settings {
  char tag;
  float3 offset;
  Inner inner[2];
  packed_float3 gain;
  long big;
};
kernel void structs(device float* out, constant Settings& settings,
                    device Settings* copies, uint id [[thread_position_in_grid]]) {
  const Inner inner = settings.inner[id];
  out[id] = (inner.enabled ? float(inner.weight) : 0.0f) + settings.tag +
            settings.offset.z + settings.gain[id + 1] + float(settings.big >> 40);
  copies[id] = settings;
  copies[id].big += id;
}

kernel void constants(device float* out, constant float& f, constant half& h,
                      constant bfloat& b, constant long& l, constant bool& flag,
                      constant uint3& v, constant int* list, constant float* table,
                      constant uint& last, device const int* read_only) {
  out[0] = f;
  out[1] = h;
  out[2] = b;
  out[3] = float(l >> 40);
  out[4] = flag;
  out[5] = v.x + 10 * v.y + 100 * v.z;
  out[6] = list[0] + 10 * list[2];
  out[7] = table[last];
  out[8] = read_only[1];
}

kernel void aliasing(device int* a, device int* b, device const int* c,
                     device uchar* bytes, uint id [[thread_position_in_grid]]) {
  const int before = c[id];
  a[id] = before + 1;
  b[id] *= 3;
  bytes[id * 4 + 1] += 1;
  a[id] += c[id] - before;
}
)";

struct alignas(16) Settings {
  int8_t tag;
  alignas(16) float offset[4];
  struct {
    uint16_t weight;
    bool enabled;
  } inner[2];
  float gain[3];
  int64_t big;
};

TEST_P(Arguments, AreCheckedBeforeAnythingRuns) {
  const Kernel kernel = compile(source).kernel("scale");
  const Plan plan = kernel.plan(Threads{2});
  const Array out = poisoned<float>(12);
  const Array in = upload(Random(1).floats(12));
  const auto refused = [&](const std::vector<Argument>& arguments,
                           const ExpectedError& expected) {
    return throws<ArgumentError>([&] { kernel.launch(plan, arguments); },
                                 expected);
  };
  EXPECT_TRUE(refused({out, in}, {{"scale", "2", "3"}}));
  EXPECT_TRUE(refused({out, in, 2, 2}, {{"scale", "4", "3"}}));
  EXPECT_TRUE(refused({out, in.reinterpret(DType::int32), 2}, {{"int32"}}));
  EXPECT_TRUE(refused({out, device().zeros({8}, DType::float64), 2}, {{"64"}}));
  EXPECT_TRUE(refused({out, in.view({8}, {1}, 1), 2}, {{"align", "16"}}));
  EXPECT_TRUE(refused({out.read_only(), in, 2}, {{"out", "read-only"}}));
  EXPECT_TRUE(refused({1.5, in, 2}, {{"out"}}));
  EXPECT_TRUE(refused({out, in.view({8}, {-1}, 8), 2}, {{"strided"}}));
  EXPECT_TRUE(refused({out, in.view({8}, {0}), 2}, {{"strided"}}));
  EXPECT_TRUE(refused({out, in, 256}, {{"factor", "256"}}));
  EXPECT_TRUE(refused({out, in, -1}, {{"factor", "-1"}}));
  EXPECT_TRUE(refused({out, in, 2.5}, {{"factor", "2.5"}}));
  EXPECT_TRUE(refused({out, in, Numbers{1, 2}}, {{"factor"}}));
  EXPECT_TRUE(
      refused({out, in, device().empty({0}, DType::uint8)}, {{"factor"}}));
  if (!on_cpu()) {
    const Array elsewhere = Device::open("cpu").zeros({8}, DType::float32);
    EXPECT_TRUE(refused({out, elsewhere, 2}, {{"cpu"}}));
  }
  EXPECT_TRUE(all_equal(out, std::vector<uint32_t>(12, ~0U)));
}

TEST_P(Arguments, ViewsBindAtTheirFirstElement) {
  const Kernel kernel = compile(source).kernel("scale");
  const Array in = upload<float>({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
  const Array out = upload(std::vector<float>(12));
  const Plan plan = kernel.plan(Threads{1});
  kernel.launch(plan, {out.view({4}, {1}, 8), in.view({2, 2}, {2, 1}, 4), 2});
  kernel.launch(plan,
                {out, strided(in.view({3, 4}, {-4, 1}, 8).read_only()), 1});
  EXPECT_TRUE(
      all_equal<float>(out, {9, 10, 11, 12, 0, 0, 0, 0, 10, 12, 14, 16}));
}

TEST_P(Arguments, StructsHaveMslsLayout) {
  const Kernel kernel = compile(source).kernel("structs");
  EXPECT_EQ(kernel.parameters()[1].element_size_bytes, 64U);
  EXPECT_EQ(kernel.parameters()[1].alignment_bytes, 16U);
  const Settings settings{-1,
                          {0, 0, 20},
                          {{to_half(0.5), true}, {to_half(0.25), false}},
                          {0, 300, 400},
                          5000LL << 40};
  const Bytes bytes = bytes_of(settings);
  const Array in_memory = poisoned<float>(16);
  in_memory.write(bytes.data);
  const Plan plan = kernel.plan(Threads{2});
  for (const Argument& argument : {Argument(bytes), Argument(in_memory)}) {
    const Array out = poisoned<float>(2);
    const Array copies = poisoned<int16_t>(64);
    kernel.launch(plan, {out, argument, copies});
    EXPECT_TRUE(all_equal<float>(out, {5319.5, 5419}));
    std::array<Settings, 2> copied{};
    copies.read(std::as_writable_bytes(std::span(copied)));
    EXPECT_EQ(copied[1].big, settings.big + 1);
    EXPECT_EQ(copied[1].gain[2], 400);
  }
  EXPECT_TRUE(throws<ArgumentError>(
      [&] {
        kernel.launch(plan,
                      {poisoned<float>(2), bytes_of(std::array<int, 15>{}),
                       poisoned<float>(32)});
      },
      {{"settings", "60", "64"}}));
}

TEST_P(Arguments, NumbersBytesAndArraysFillTheSameParameters) {
  const Kernel kernel = compile(source).kernel("constants");
  const auto narrow = [&](double value, DType dtype) {
    return upload_as(device(), std::vector{value}, dtype);
  };
  const auto expect_results = [&](std::vector<Argument> arguments, float last) {
    const Array out = poisoned<float>(9);
    arguments.insert(arguments.begin(), out);
    kernel.launch(kernel.plan(Threads{1}), arguments);
    EXPECT_TRUE(all_equal<float>(
        out, {3, from_half(to_half(0.1)), from_bfloat(to_bfloat(0.1)), -7, 1,
              321, 56, last, 9}));
  };
  constexpr int64_t big = -7 * (1LL << 40);
  expect_results({3, 0.1, 0.1, big, true, Numbers{1, 2, 3}, Numbers{-4, 5, 6},
                  2.5, 0, Numbers{8, 9}},
                 2.5);

  // More bytes than any device takes as a kernel's parameters.
  const auto table = Random(2).floats(20000);
  const auto table_bytes = std::as_bytes(std::span(table));
  expect_results(
      {bytes_of(3.0F), bytes_of(to_half(0.1)), bytes_of(to_bfloat(0.1)),
       bytes_of(big), bytes_of(true), bytes_of(std::array{1, 2, 3, 0}),
       bytes_of(std::array{-4, 5, 6}),
       Bytes{{table_bytes.begin(), table_bytes.end()}}, bytes_of(19999),
       bytes_of(std::array{8, 9})},
      table[19999]);

  expect_results({upload<float>({3}), narrow(0.1, DType::float16),
                  narrow(0.1, DType::bfloat16), upload<int64_t>({big}),
                  upload<uint8_t>({1}).reinterpret(DType::boolean),
                  upload<uint32_t>({1, 2, 3, 0}), upload<int>({-4, 5, 6}),
                  upload(table), upload<uint32_t>({777}), upload<int>({8, 9})},
                 table[777]);
}

TEST_P(Arguments, DoublesAreTypedLikeOtherScalars) {
  if (GetParam() == "metal") {
    skip("Metal has no double.");
  }
  const Kernel kernel =
      compile(
          "kernel void k(device double* y, constant double& a) { *y += a; }")
          .kernel("k");
  const Plan plan = kernel.plan(Threads{1});
  const Array y = upload<double>({1e-9});
  kernel.launch(plan, {y, 0.1});
  EXPECT_EQ(y.to_vector<double>(), std::vector{1e-9 + 0.1});
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { kernel.launch(plan, {upload<float>({1, 1}), 0.1}); },
      {{"float32", "float64"}}));
}

TEST_P(Arguments, AConstBufferMayBeWrittenThroughACast) {
  const Kernel kernel = compile(R"(
kernel void k(device const uint* x, device uint* y, uint i [[thread_position_in_grid]]) {
  const uint before = x[63 - i];
  metal::threadgroup_barrier(metal::mem_flags::mem_device);
  ((device uint*)x)[i] = i;
  metal::threadgroup_barrier(metal::mem_flags::mem_device);
  y[i] = x[63 - i] + before + i;
})")
                            .kernel("k");
  const Array y = poisoned<uint32_t>(64);
  kernel.launch(kernel.plan(Threads{64}, GroupSize{64}),
                {upload(std::vector<uint32_t>(64, 100)), y});
  EXPECT_TRUE(all_equal(y, std::vector<uint32_t>(64, 163)));
}

TEST_P(Arguments, BuffersMayAlias) {
  const Kernel kernel = compile(source).kernel("aliasing");
  auto expected = Random(3).integers<int>(1000, 10000);
  const Array x = upload(expected);
  for (int& value : expected) {
    value = 2 * ((value + 1) * 3 + 256) - value;
  }
  kernel.launch(kernel.plan(Threads{1000}), {x, x, x, x});
  EXPECT_TRUE(all_equal(x, expected));
}

TEST_P(Arguments, FortyBuffers) {
  // Declared from the last slot to the first: arguments go by declaration.
  std::string parameters;
  std::string body = "uint carry = 0;\n";
  for (int i = 0; i < 40; ++i) {
    parameters += formatted("device uint* b{} [[buffer({})]], ", i, 39 - i);
    body += formatted("carry = carry * 3 + b{0}[id]; b{0}[id] = carry;\n", i);
  }
  const Kernel kernel =
      compile(formatted("kernel void many({}uint id "
                        "[[thread_position_in_grid]]) {{ {} }}",
                        parameters, body))
          .kernel("many");
  Random random(4);
  std::vector<Argument> arguments;
  std::vector<std::vector<uint32_t>> expected;
  std::vector<uint32_t> carry(100);
  for (int i = 0; i < 40; ++i) {
    const auto values = random.integers<uint32_t>(carry.size());
    arguments.emplace_back(upload(values));
    for (size_t id = 0; id < carry.size(); ++id) {
      carry[id] = carry[id] * 3 + values[id];
    }
    expected.push_back(carry);
  }
  kernel.launch(kernel.plan(Threads{carry.size()}), arguments);
  for (int i = 0; i < 40; ++i) {
    EXPECT_TRUE(all_equal(std::get<Array>(arguments[i].value), expected[i]))
        << "buffer " << i;
  }
}

TEST_P(Arguments, TooMuchMemoryIsAnErrorAndTheDeviceStillWorks) {
  const Device target = device();
  EXPECT_TRUE(
      throws<DeviceError>([&] { target.empty({1ULL << 50}, DType::uint8); }));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { target.empty({1ULL << 31, 1ULL << 31}, DType::float32); }));
  EXPECT_TRUE(all_equal<int>(upload<int>({1, 2}), {1, 2}));
}

}  // namespace
}  // namespace metalloid::test
