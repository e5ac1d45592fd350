#include "compiler/module.h"

#include "frontend/probe.h"

namespace metalloid::test {
namespace {

CompileOptions named() { return {.file_name = "user.metal"}; }

std::string repeated(const std::string& text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) {
    result += text;
  }
  return result;
}

TEST(Module, RefusesByNameAtTheUsersLine) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"kernel void k(\ntexturecube<float> t [[texture(0)]]) {}",
       "cube textures"},
      {"kernel void k(\nint n) {}", "a launch cannot supply 'int n'"},
      {"kernel void k(\nuint i [[vertex_id]]) {}",
       "[[vertex_id]] is not supported"},
      {"kernel void k() {\nasm(\"nop\"); }", "inline AIR"},
      {"kernel void k() {\ndepth2d<float> d; }", "depth textures"},
      {"kernel void k() {\ncompute_command c; }", "indirect command buffers"},
      {"kernel void k() {\nraytracing::ray r; }", "ray tracing"},
      {"kernel void k(\ntensor<device half, dextents<int, 2>> t) {}",
       "Metal 4 tensors"},
      {"\nvertex float4 k() { return 0; }", "vertex functions"},
      {"\n[[fragment]] half4 k() { return 0; }", "fragment functions"},
      {"kernel void k(device int* p) { if (*p) {\nthreadgroup int s = 1; } }",
       "initialiser inside a block"},
      {"\nuint id [[thread_position_in_grid]]; kernel void k(device uint* p) { "
       "*p = id; }",
       "program scope"},
      {"kernel void k() {}\nkernel void k(device int*) {}",
       "two kernels are named 'k'"},
      {"\ntemplate [[host_name(\"k\")]] kernel void g<int>();",
       "does not refer to a function template"},
      {"kernel void k(\ndevice int* p [[buffer(-1)]]) {}", "from 0 up"},
      {"kernel void k(\nfloat i [[thread_position_in_grid]]) {}",
       "Use ushort, uint or ulong"},
      {"\nkernel int k() { return 0; }", "a kernel returns void"},
      {"kernel void k(\nvolatile coherent(system) device uint* p) {}",
       "coherent(system)"},
      {"kernel void k(\n[[thread_position_in_grid]]) {}", "error"},
      {"\nkernel void k() { if (true) {}", "never closed"},
      {"kernel void k() {\n]}", "closes no bracket"},
      {"kernel void k() {\n" + repeated("(", 100000), "the limit is 256"},
  };
  for (const auto& [source, words] : cases) {
    EXPECT_TRUE(is_refused(source, words));
  }
}

TEST(Module, AFileWithRefusedFeaturesServesItsOtherKernels) {
  const msl::Module module(R"(
    struct Material { texturecube<float> albedo; };
    fragment half4 paint(Material m, sampler s) { return 0; }
    float unrelated(Material m) { return 1; }
    kernel void shade(constant Material& m) { unrelated(m); }
    kernel void k(device float* out) { float shade = 2; out[0] = shade; }
  )",
                           named());
  EXPECT_EQ(module.kernel("k", {}).entry.parameters.size(), 1);
  EXPECT_THROW(module.kernel("shade", {}).entry, CompileError);
}

TEST(Module, NamesKernelsAndNumbersTheirBuffers) {
  const msl::Module module(R"(
    enum Slot { first = 2, second };
    constant int base = 4;
    typedef device float* Floats;
    namespace physics {
    kernel void step(Floats a, device int* b [[buffer(0)]], constant int& c [[buffer(second)]],
                     threadgroup int* t, device int* d [[buffer(base * 2 + 1)]], device int* e) {}
    }
    template <class T> kernel void fill(device T*) {}
    template [[host_name("fill" "_f")]] kernel decltype(fill<float>) fill<float>;
  )",
                           named());
  EXPECT_EQ(module.names(),
            (std::vector<std::string>{"physics::step", "fill_f"}));
  std::vector<uint32_t> indices;
  for (const msl::EntryParameter& parameter :
       module.kernel("physics::step", {}).entry.parameters) {
    indices.push_back(parameter.index);
  }
  EXPECT_EQ(indices, (std::vector<uint32_t>{1, 0, 3, 0, 9, 2}));
  EXPECT_TRUE(throws<ArgumentError>([&] { module.kernel("fill", {}).entry; },
                                    {{"'fill_f'"}}));
}

TEST(Module, AnIndexIsThatOfTheScopeThatItNames) {
  const msl::Module module(R"(
    enum class Blur { input, output };
    enum class Copy { output = 3, input };
    namespace a { constant int slot = 7; }
    namespace ba { constant int slot = a::slot + 1; }
    kernel void k(device int* p [[buffer(Copy::input)]], device int* q [[buffer(Blur::output)]],
                  device int* r [[buffer(ba::slot)]]) {}
  )",
                           named());
  const msl::Entry entry = module.kernel("k", {}).entry;
  EXPECT_EQ(entry.parameters[0].index, 4);
  EXPECT_EQ(entry.parameters[1].index, 1);
  EXPECT_EQ(entry.parameters[2].index, 8);
}

TEST(Module, AnIndexMayBeAnyConstantAndAFunctionConstantToo) {
  const msl::Module module(R"(
    constant int slot [[function_constant(0)]];
    constant bool extra [[function_constant(1)]];
    struct Row { float3 position; half weight; };
    kernel void k(device Row* p [[buffer(slot)]], device packed_half3* q [[buffer(1 << 2)]],
                  constant float& r [[buffer(slot + 1), function_constant(extra)]]) {}
  )",
                           named());
  const std::vector<msl::EntryParameter> parameters =
      module.kernel("k", {{"slot", {7}}, {"extra", {false}}}).entry.parameters;
  EXPECT_EQ(parameters[0].index, 7);
  EXPECT_EQ(parameters[0].type.size_bytes, 32);
  EXPECT_EQ(parameters[0].type.alignment_bytes, 16);
  EXPECT_EQ(parameters[1].index, 4);
  EXPECT_EQ(parameters[1].type.dtype, DType::float16);
  EXPECT_EQ(parameters[1].type.components, 3);
  EXPECT_EQ(parameters[2].index, 8);
  EXPECT_FALSE(parameters[2].type.is_enabled);
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { module.kernel("k", {{"extra", {true}}}); }, {{"'slot'"}}));
}

TEST(Module, AnErrorShowsItsLineInMslsWords) {
  EXPECT_EQ(fault_of("kernel void k(device half4* p) {\n  p = half(1);\n}"),
            "[compile] user.metal:2: error: assigning to 'device half4 *' from "
            "incompatible type 'half'\n"
            "    2 |   p = half(1);\n"
            "      |       ^~~~~~~");
}

TEST(Module, PrintsAWarningDirective) {
  testing::internal::CaptureStderr();
  const msl::Module module("#if 0\n#warning no\n#endif\n#warning untested",
                           named());
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "metalloid: user.metal:4: warning: untested\n");
}

TEST(Module, KnowsWhetherAKernelCanTellItsGroupSize) {
  const msl::Module module(R"(
    using namespace metal;
    struct Sum {
      float add(float a, float b) { return a + b; }
      float across(float a) { return simd_sum(a); }
    };
    struct Across { float operator()(float a) { return metal::simd_max(a); } };
    void wait() { threadgroup_barrier(mem_flags::mem_none); }
    kernel void method_unused(device float* p) { *p = Sum().add(1, 2); }
    kernel void lookalike(device float* p, uint simd_lane [[thread_index_in_simdgroup]]) { int simd_size = 3; }
    kernel void method_used(device float* p) { *p = Sum().across(1); }
    kernel void by_operator(device float* p) { Across f; *p = f(1); }
    kernel void by_call() { wait(); }
    kernel void by_memory() { if (true) { threadgroup float s[2]; s[0] = 1; } }
    kernel void by_built_in(device uint* p, uint i [[thread_position_in_threadgroup]]) { *p = i; }
  )",
                           named());
  for (const std::string& name : module.names()) {
    EXPECT_EQ(module.kernel(name, {}).entry.traits.sees_groups(),
              name != "method_unused" && name != "lookalike")
        << name;
  }
}

TEST(Module, KnowsMatricesThatTheKernelsBodyNeverSpells) {
  const msl::Module module(R"(
    using namespace metal;
    template <class M> kernel void f(device float* p) { M m; simdgroup_load(m, p); }
    template [[host_name("given")]] kernel void f<simdgroup_float8x8>(device float*);
    kernel void deduced(device float* p) { simdgroup_store(make_filled_simdgroup_matrix<float, 8>(1), p); }
  )",
                           named());
  EXPECT_TRUE(module.kernel("given", {}).entry.traits.simdgroup_matrices);
  EXPECT_TRUE(module.kernel("deduced", {}).entry.traits.simdgroup_matrices);
}

TEST(Module, KnowsWhichParametersACastCouldWrite) {
  const auto flagged = [](const std::string& body) {
    const msl::Module module(
        "void put(device const float* p) { *(device float*)p = 1; }"
        "kernel void k(device const float* a, const device float* b, "
        "constant int& c) {" +
            body + "}",
        named());
    std::string names;
    for (const msl::EntryParameter& parameter :
         module.kernel("k", {}).entry.parameters) {
      names +=
          parameter.type.is_const && parameter.is_written ? parameter.name : "";
    }
    return names;
  };
  EXPECT_EQ(flagged("*(device int*)((device char*)a + c) = b[0];"), "a");
  EXPECT_EQ(flagged("*const_cast<device float*>(&b[c]) = a[0];"), "b");
  EXPECT_EQ(flagged("(device float&)*b = 1;"), "b");
  EXPECT_EQ(flagged("*(device float* const)a = 1;"), "a");
  EXPECT_EQ(flagged("*(device float*)(a[0] ? a : b) = 1;"), "ab");
  EXPECT_EQ(flagged("*(device float*)(c + a) = 1;"), "a");
  EXPECT_EQ(flagged("auto p = a; *(device float*)p = 1;"), "a");
  EXPECT_EQ(flagged("put(b);"), "b");
  EXPECT_EQ(flagged("put((device float*)(ulong(b) + 4));"), "b");
  EXPECT_EQ(flagged("device const float* p[] = {a, b}; put(p[c]);"), "ab");
  EXPECT_EQ(flagged("*(device const int*)a + *(const device int*)b;"), "");
}

TEST(Module, KnowsAnIntegerThatIsCastToAnAddress) {
  const auto parameters_for = [](const std::string& body) {
    return msl::Module(
               "struct Table { uint64_t base, stride; uint words[2]; };"
               "kernel void k(device float* y, constant ulong* all, constant "
               "Table& t) {" +
                   body + "}",
               named())
        .kernel("k", {})
        .entry.parameters;
  };
  for (const char* body :
       {"*y = *(device float*)all[1];",
        "*y = reinterpret_cast<const device float*>(t.base + 4 * t.stride)[0];",
        "auto at = *all; *y = *(device float*)(at + 8);"}) {
    const auto parameters = parameters_for(body);
    EXPECT_FALSE(parameters[0].holds_addresses) << body;
    EXPECT_NE(parameters[1].holds_addresses, parameters[2].holds_addresses)
        << body;
  }
  for (const char* body :
       {"*y = *(device float*)((device char*)y + t.stride) + *(constant "
        "float*)all;",
        "*y = *(device float*)(t.stride + y) + *(constant float*)&t.base;",
        "ulong at = (ulong)y + t.stride; *y = *(device float*)(at & ~3ul);",
        "*y = ((constant float*)t.words)[all[0]];"}) {
    for (const msl::EntryParameter& parameter : parameters_for(body)) {
      EXPECT_FALSE(parameter.holds_addresses) << body;
    }
  }
}

TEST(Module, ChecksFunctionConstants) {
  const msl::Module module(R"(
    constant uchar width [[function_constant(3)]];
    constant int depth [[function_constant(4)]];
    constant bool extra [[function_constant(5)]];
    kernel void k(device int* p) { int depth = 1; *p = width + depth + is_function_constant_defined(extra); }
  )",
                           named());
  const auto lower = [&](const Constants& constants) {
    return [&module, constants] { module.kernel("k", constants); };
  };
  EXPECT_NO_THROW(lower({{"3", {255}}})());
  EXPECT_TRUE(throws<ArgumentError>(lower({}), {{"'width' (user.metal:2)."}}));
  EXPECT_TRUE(
      throws<ArgumentError>(lower({{"width", {256}}}), {{"cannot hold 256"}}));
  EXPECT_TRUE(
      throws<ArgumentError>(lower({{"width", {1.5}}}), {{"cannot hold 1.5"}}));
  EXPECT_TRUE(
      throws<ArgumentError>(lower({{"width", {1, 2}}}), {{"2 numbers"}, 2, 1}));
  EXPECT_TRUE(
      throws<ArgumentError>(lower({{"widht", {1}}}), {{"'widht'", "'width'"}}));
}

TEST(Module, ChecksAFunctionConstantInEverySpellingOfItsType) {
  const auto lower = [](const std::string& type, int64_t value) {
    msl::Module("typedef ushort Index; constant " + type +
                    " n [[function_constant(0)]];"
                    " kernel void k(device long* p) { *p = n; }",
                named())
        .kernel("k", {{"n", {value}}});
  };
  for (const char* type :
       {"Index", "unsigned", "unsigned short int", "size_t"}) {
    EXPECT_TRUE(
        throws<ArgumentError>([&] { lower(type, -1); }, {{"cannot hold -1"}}))
        << type;
    EXPECT_NO_THROW(lower(type, 65535)) << type;
  }
  EXPECT_NO_THROW(lower("long int", int64_t{1} << 40));
}

}  // namespace
}  // namespace metalloid::test
