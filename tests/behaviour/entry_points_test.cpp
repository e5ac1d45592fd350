#include "support/fixture.h"

// Templates, host names and function constants.
namespace metalloid::test {
namespace {

using EntryPoints = DeviceTest;
METALLOID_ON_EVERY_DEVICE(EntryPoints);

TEST_P(EntryPoints, TheFourFormsOfHostName) {
  const Library library = compile(R"(
    #include <metal_stdlib>
    using namespace metal;
    struct Twice {
      template <typename T> T operator()(T x) { return x + x; }
    };
    template <int N> struct Plus {
      template <typename T> T operator()(T x) { return x + T(N); }
    };

    template <typename T, typename Op = Twice>
    [[kernel]] void apply(device T* x, uint id [[thread_position_in_grid]]) {
      x[id] = Op()(x[id]);
    }

    template [[host_name("by_" "decltype")]] [[kernel]] decltype(apply<int>) apply<int>;

    typedef decltype(apply<int>) apply_t;
    template [[host_name("by_alias")]] kernel apply_t apply<int, Plus<(7 > 3) + 4>>;

    template [[host_name("by_parameters")]] kernel void apply<float, Plus<-2>>(
        device float*, uint);

    [[host_name("renamed")]]
    kernel void plain(device int* x, uint id [[thread_position_in_grid]]) {
      x[id] = -x[id];
    })");
  EXPECT_EQ(library.names(),
            (std::vector<std::string>{"by_decltype", "by_alias",
                                      "by_parameters", "renamed"}));
  const auto result_of = [&](const char* name, const Array& x) {
    const Kernel kernel = library.kernel(name);
    kernel.launch(kernel.plan(Threads{x.size()}), {x});
    return x;
  };
  const std::vector<int> in{3, -8, 21};
  EXPECT_TRUE(
      all_equal<int>(result_of("by_decltype", upload(in)), {6, -16, 42}));
  EXPECT_TRUE(all_equal<int>(result_of("by_alias", upload(in)), {8, -3, 26}));
  EXPECT_TRUE(all_equal<int>(result_of("renamed", upload(in)), {-3, 8, -21}));
  EXPECT_TRUE(all_equal<float>(
      result_of("by_parameters", upload<float>({0.5, 9})), {-1.5, 7}));
  EXPECT_TRUE(throws<ArgumentError>([&] { library.kernel("plain"); }));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { result_of("by_parameters", upload(in)); }, {{"float32", "int32"}}));
}

constexpr std::string_view constants_source = R"(
#include <metal_stdlib>
using namespace metal;
constant bool has_bias [[function_constant(0)]];
constant int taps [[function_constant(1)]];
constant float2 line [[function_constant(7)]];
constant uint optional_step [[function_constant(9)]];
constant bool has_no_bias = !has_bias;
constant uint step_size = is_function_constant_defined(optional_step) ? optional_step : 1;

kernel void filter(device float* out [[buffer(0)]],
                   device const float* bias [[buffer(1), function_constant(has_bias)]],
                   device const float* in [[buffer(2)]],
                   constant float& fallback [[buffer(3), function_constant(has_no_bias)]],
                   uint id [[thread_position_in_grid]]) {
  float sum = 0;
  for (int i = 0; i < taps; ++i) sum += in[id + i * step_size];
  out[id] = sum * line.x + line.y + (has_bias ? bias[id] : fallback);
}
)";

TEST_P(EntryPoints, FunctionConstantsSelectCodeAndArguments) {
  const Constants biased{{"has_bias", {true}}, {"taps", {2}}, {"line", {2, 1}}};
  const Constants unbiased{{"has_bias", {false}},
                           {"taps", {3}},
                           {"line", {0.5, 0}},
                           {"optional_step", {2}}};
  will_compile(constants_source, {.constants = unbiased});
  const Library library = compile(constants_source, {.constants = biased});
  const Array in = upload<float>({1, 2, 4, 8, 16, 32});
  const Array out = poisoned<float>(2);

  const Kernel with_bias = library.kernel("filter");
  ASSERT_EQ(with_bias.parameters().size(), 3U);
  EXPECT_EQ(with_bias.parameters()[1].name, "bias");
  with_bias.launch(with_bias.plan(Threads{2}),
                   {out, upload<float>({100, 200}), in});
  EXPECT_TRUE(all_equal<float>(out, {107, 213}));

  const Kernel without = library.kernel("filter", unbiased);
  ASSERT_EQ(without.parameters().size(), 3U);
  EXPECT_EQ(without.parameters()[2].index, 3U);
  without.launch(without.plan(Threads{2}), {out, in, 1000});
  EXPECT_TRUE(all_equal<float>(out, {1010.5, 1021}));

  const Kernel by_index = library.kernel("filter", {{"9", {3}}});
  by_index.launch(by_index.plan(Threads{2}), {out, upload<float>({0, 0}), in});
  EXPECT_TRUE(all_equal<float>(out, {19, 37}));
}

TEST_P(EntryPoints, WrongFunctionConstantsAreRefused) {
  const auto compiling = [&](const Constants& constants) {
    return [=, this] {
      device().compile(constants_source).kernel("filter", constants);
    };
  };
  device();
  EXPECT_TRUE(throws<Error>(compiling({{"has_bias", {true}}, {"line", {1, 1}}}),
                            {{"taps"}}));
  EXPECT_TRUE(throws<Error>(
      compiling({{"has_bias", {true}}, {"taps", {1}}, {"line", {1, 1, 1}}}),
      {{"line"}}));
  EXPECT_TRUE(throws<Error>(
      compiling(
          {{"has_bias", {true}}, {"taps", {1ULL << 40}}, {"line", {1, 1}}}),
      {{"taps"}}));
  EXPECT_TRUE(throws<Error>(compiling({{"has_bias", {true}},
                                       {"taps", {1}},
                                       {"line", {1, 1}},
                                       {"tapz", {1}}}),
                            {{"tapz"}}));
}

TEST_P(EntryPoints, KernelsOfOneNameKeepTheirOwnBodies) {
  constexpr std::string_view source = R"(
    kernel void probe(device int* a, uint i [[thread_position_in_grid]]) {
      a[i] = BODY;
    })";
  const CompileOptions adding{.defines = {{"BODY", "a[i] + 100"}}};
  will_compile(source, adding);
  const Kernel twice =
      compile(source, {.defines = {{"BODY", "a[i] * 2"}}}).kernel("probe");
  const Kernel plus = compile(source, adding).kernel("probe");
  const Array first = upload<int>({0, 1, 2});
  const Array second = upload<int>({0, 1, 2});
  twice.launch(twice.plan(Threads{3}), {first});
  plus.launch(plus.plan(Threads{3}), {second});
  EXPECT_TRUE(all_equal<int>(first, {0, 2, 4}));
  EXPECT_TRUE(all_equal<int>(second, {100, 101, 102}));
}

TEST_P(EntryPoints, AnErrorPointsAtTheUsersLine) {
  const Device target = device();
  EXPECT_TRUE(throws<CompileError>(
      [&] {
        target
            .compile(
                "#include <metal_stdlib>\n"
                "kernel void broken(device float* x) {\n"
                "  x[0] = missing_name;\n"
                "}\n",
                {.file_name = "mine.metal"})
            .kernel("broken");
      },
      {{"mine.metal:3", "missing_name"}}));
}

}  // namespace
}  // namespace metalloid::test
