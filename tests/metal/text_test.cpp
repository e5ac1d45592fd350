// The texts that Apple's compiler is given. The double compiles and runs each.
#include <gmock/gmock.h>

#include "base/files.h"
#include "base/format.h"
#include "metal/naive.h"
#include "support/checks.h"
#include "support/data.h"

namespace metalloid::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using Words = std::vector<uint32_t>;

class MetalText : public OnTheDouble {
 protected:
  /// What three threads write to the kernel's one buffer.
  Words result_of(const std::string& source, const std::string& name = "k",
                  const CompileOptions& options = {}) {
    const Kernel kernel = device.compile(source, options).kernel(name);
    const Array x = poisoned(device, {3}, DType::uint32);
    kernel.launch(kernel.plan(Threads{3}), {x});
    return x.to_vector<uint32_t>();
  }

  const std::string& text() const { return controls.last_source; }
};

TEST_F(MetalText, DefinesGoBeforeTheUsersOwnText) {
  const std::string source =
      "kernel void k(device uint* x, uint i [[thread_position_in_grid]]) "
      "{ x[i] = TWICE(i); }  // Mine.";
  EXPECT_EQ(result_of(source, "k", {.defines = {{"TWICE(a)", "a * 2"}}}),
            (Words{0, 2, 4}));
  EXPECT_EQ(text(), "#define TWICE(a) a * 2\n#line 1\n" + source);
}

TEST_F(MetalText, ALatin1CommentIsLeftOut) {
  EXPECT_EQ(result_of("kernel void k(device uint* x,  // Gr\xf6\xdf!\n"
                      "uint i [[thread_position_in_grid]]) { x[i] = i; }"),
            (Words{0, 1, 2}));
  EXPECT_THAT(text(), Not(HasSubstr("\xf6")));
}

TEST_F(MetalText, IncludedFilesArePutInWithTheirLinesAndPragmas) {
  const TemporaryDirectory folder;
  write_file_atomically(folder.file("sum.h"), R"msl(#pragma once
    #pragma METAL fp math_mode(safe)
    #define COUNT 4
    #define UNROLL _Pragma("clang loop unroll_count(COUNT)")
    #define NEGATIVE -1
    inline uint sum(uint total) {
      UNROLL for (int i = 0; i < COUNT; ++i) total = total -NEGATIVE;
      #pragma unroll COUNT
      for (int i = 0; i < COUNT; ++i) total += INFINITY > 0;
      return total;
    })msl");
  EXPECT_EQ(result_of(R"(#include "sum.h"
    kernel void k(device uint* x, uint i [[thread_position_in_grid]]) {
      x[i] = sum(i);
    })",
                      "k", {.file_name = folder.file("main.metal")}),
            (Words{8, 9, 10}));
  EXPECT_THAT(text(), HasSubstr("\n#pragma METAL fp math_mode ( safe )\n"));
  EXPECT_THAT(text(), HasSubstr("\n#pragma clang loop unroll_count ( 4 )\n"));
  EXPECT_THAT(text(),
              HasSubstr(formatted("#pragma unroll 4\n#line 9 \"{}\"\n      for",
                                  folder.file("sum.h"))));
  EXPECT_THAT(text(), Not(HasSubstr("__ml")));
}

TEST_F(MetalText, AKernelIsServedWithoutWhatOnlyOthersNeed) {
  const std::string source = R"(
    double halved(double x) { return x / 2; }
    kernel void wide(device double* x) { *x = halved(*x); }
    float4 fetch(texturecube<float> t) { return t.read(uint2(0), 0); }
    kernel void image(texturecube<float> t, device float4* x) { *x = fetch(t); }
    struct Scale {
      uint of(uint i) const { return i * 3; }
      void unused() const { depth2d<float> d; }
    };
    template <class T> kernel void
    scale(device T* x, uint wide [[thread_position_in_grid]]) {
      x[wide] = Scale().of(wide);
    }
    typedef decltype(scale<uint>) scale_t;
    template [[host_name("k")]] kernel scale_t scale<uint>;
    template [[host_name("other")]] kernel decltype(scale<double>) scale<double>;
  )";
  EXPECT_EQ(result_of(source), (Words{0, 3, 6}));
  for (const char* word : {"double", "texture", "depth2d", "other"}) {
    EXPECT_THAT(text(), Not(HasSubstr(word)));
  }
  EXPECT_THAT(text(), HasSubstr("host_name(\"k\")"));
}

TEST_F(MetalText, AKernelThatAMacroMakesIsRewritten) {
  EXPECT_EQ(result_of(R"(
    #define POSITION(T, name) const T name [[thread_position_in_grid]]
    #define MAKE(name, step) \
      [[max_total_threads_per_threadgroup(32 * 2)]] [[kernel]] void \
      k##name(device uint* x, POSITION(ulong, i), uint [[threads_per_grid]]) { \
        _Pragma("unroll") for (int n = 0; n < 1; ++n) x[i] = i * step; }
    MAKE(2, 2) MAKE(5, 5))",
                      "k5"),
            (Words{0, 5, 10}));
  EXPECT_THAT(text(), HasSubstr("[[max_total_threads_per_threadgroup(64)]]"));
  EXPECT_THAT(text(), HasSubstr("#pragma unroll\n"));
}

TEST_F(MetalText, ARewrittenEntrySeesTheNamesThatTheKernelSaw) {
  EXPECT_EQ(result_of(R"(
    constant uint step = 1;
    uint pick(long) { return 10; }
    namespace outer::inner {
      constant uint step = 2;
      kernel void k(device uint* x, ulong i [[thread_position_in_grid]]);
    }
    kernel void outer::inner::k(device uint* x,
                                ulong i [[thread_position_in_grid]]) {
      x[i] = i * step + pick(0);
    }
    uint pick(int) { return 20; })",
                      "outer::inner::k"),
            (Words{10, 12, 14}));
}

TEST_F(MetalText, TemplateArgumentsOfEveryKindAreWrittenOut) {
  EXPECT_EQ(result_of(R"(
    typedef struct { uint value; } Cell;
    namespace { enum class Mode : short { down = -2 }; }
    template <class T, int N = 2> struct Box { static constant int count = N; };
    template <class T> T seven() { return 7; }
    namespace space {
      template <class V, class P, Mode mode, bool flag, uint (*get)(),
                template <class, int> class Outer, class Index,
                class Default = Box<Box<half, 3>>>
      kernel void generic(device Cell* x, Index i [[thread_position_in_grid]]) {
        static_assert(metal::is_same_v<P, const device packed_half3*>);
        x[i.x].value = i.x + sizeof(V) + int(mode) + flag + get() +
                       Outer<V, 100>::count + Default::count;
      }
    }
    template [[host_name("k")]] kernel void
    space::generic<bfloat4, const device packed_half3*, Mode::down, true,
                   seven<uint>, Box>(device Cell*, ulong2);)"),
            (Words{116, 117, 118}));
  for (const char* word : {"__msl", "_Float16", "__bf16", "ext_vector"}) {
    EXPECT_THAT(text(), Not(HasSubstr(word)));
  }
}

TEST_F(MetalText, AnAliasOfTheReplacedTemplateGoesWithIt) {
  EXPECT_EQ(result_of(R"(
    template <class T, int step> kernel void
    fill(device T* x, ulong i [[thread_position_in_grid]]) { x[i] = i * step; }
    typedef decltype(fill<uint, 1>) fill_t;
    template [[host_name("one")]] kernel fill_t fill<uint, 1>;
    template [[host_name("k")]] kernel fill_t fill<uint, 4>;
    template <> [[host_name("special")]] kernel void fill<uint, 9>(
        device uint* x, ulong i [[thread_position_in_grid]]) { x[i] = 9; })"),
            (Words{0, 4, 8}));
  EXPECT_THAT(text(), Not(HasSubstr("fill")));
}

TEST_F(MetalText, FunctionConstantsStillSwitchAndNumberParameters) {
  const std::string source = R"(
    constant bool has_extra [[function_constant(0)]];
    constant int slot [[function_constant(1)]];
    kernel void k(device uint x[] [[buffer(slot)]],
                  device uint* extra [[buffer(2), function_constant(has_extra)]],
                  ulong i [[thread_position_in_grid]]) {
      x[i] = has_extra ? extra[i] : i + slot;
    })";
  for (const uint32_t slot : {5, 40}) {
    const Kernel kernel = device.compile(source).kernel(
        "k", {{"has_extra", {false}}, {"slot", {slot}}});
    const Array x = poisoned(device, {2}, DType::uint32);
    kernel.launch(kernel.plan(Threads{2}), {x});
    EXPECT_TRUE(all_equal(x, Words{slot, slot + 1}));
    EXPECT_THAT(text(), HasSubstr("function_constant(has_extra)"));
  }
}

TEST_F(MetalText, APackOfArgumentsIsWrittenOutIfItComesLast) {
  EXPECT_EQ(result_of(R"(
    template <class... Types> kernel void
    sizes(device uint* x, ulong i [[thread_position_in_grid]]) {
      x[i] = (sizeof(Types) + ... + 0);
    }
    template [[host_name("k")]] kernel void
    sizes<metal::array<metal::float2x2, 2>, thread int (&)[2][3], constant char*>(
        device uint*, ulong);)"),
            (Words{64, 64, 64}));
  EXPECT_THAT(
      [&] {
        result_of(R"(template <class... Types, class T> kernel void
          late(device T* x, ulong i [[thread_position_in_grid]]) {}
          template [[host_name("k")]] kernel void late<int>(device uint*, ulong);)");
      },
      testing::ThrowsMessage<CompileError>(HasSubstr("put a pack last")));
}

}  // namespace
}  // namespace metalloid::test
