// The code that is generated for this processor and for others, and the
// scheduler's handling of lanes that cannot go on.
#include <bit>
#include <cmath>
#include <regex>

#include "backend/cpu/fiber_team.h"
#include "backend/cpu/function.h"
#include "base/format.h"
#include "compiler/cpu_binary.h"
#include "compiler/module.h"
#include "support/fixture.h"

namespace metalloid::test {
namespace {

std::string library_for(const std::string& triple, std::string_view text,
                        bool uses_fibers = false) {
  const msl::Module module(text, {});
  const msl::NeutralKernel kernel = module.kernel("k", {});
  const msl::Variant variant = {.uses_fibers = uses_fibers,
                                .is_unchecked = true};
  return module
      .generate(kernel.entry, *kernel.bitcode, {},
                {.variant = variant, .triple = triple})
      .substr(sizeof(msl::CpuHeader));
}

/// Runs `out[i] = expression` with `x = in[i]`, for this processor and for the
/// oldest of its kind, which lacks the instructions for halves on x86. For
/// this one it also runs as a plain loop.
template <class Out, class In>
void expect_on_any_processor(std::string_view out_type,
                             std::string_view in_type,
                             std::string_view expression, std::vector<In> in,
                             const std::vector<Out>& expected) {
  const std::string text = formatted(
      "kernel void k(device {}* out, device const {}* in, uint i "
      "[[thread_position_in_grid]]) {{ auto x = in[i]; out[i] = {}; }}",
      out_type, in_type, expression);
  std::vector<std::pair<std::string, bool>> ways = {{"", false}, {"", true}};
#if defined(__x86_64__) && defined(__linux__)
  ways.emplace_back("x86_64-linux-gnu", false);
#endif
  for (const auto& [triple, is_loop] : ways) {
    const SharedLibrary library =
        backend::cpu::open_library(library_for(triple, text, is_loop));
    ASSERT_TRUE(library) << library.failure();
    std::vector<Out> out(in.size());
    const std::array<void*, 2> arguments = {out.data(), in.data()};
    const __rt::Triple threads = {in.size(), 1, 1};
    alignas(64) std::array<std::byte, 1 << 17> variables;
    library.find<void(const __rt::Work&)>(msl::cpu_entry_symbol)(
        {.geometry = {threads, threads, {0, 0, 0}, {1, 1, 1}},
         .units = threads,
         .end = in.size(),
         .arguments = arguments.data(),
         .variables = variables.data()});
    EXPECT_TRUE(all_equal(out, expected))
        << expression.substr(0, 100) << " of a " << in_type << " for '"
        << triple << "'";
  }
}

/// Every finite value, every tie, and the neighbours of each tie.
template <class Wide>
void expect_rounding(std::string_view type, std::string_view wide_type,
                     float (*widen)(uint16_t), uint16_t (*narrow)(double)) {
  std::vector<Wide> in = {INFINITY, -INFINITY, 1e38F, -1e-44F};
  for (uint16_t bits = 0; std::isfinite(widen(bits)); ++bits) {
    const double value = widen(bits);
    const double step = std::isfinite(widen(bits + 1))
                            ? widen(bits + 1) - value
                            : value - widen(bits - 1);
    const auto tie = static_cast<Wide>(value + step / 2);
    in.insert(in.end(), {static_cast<Wide>(value), tie, -tie,
                         std::nextafter(tie, Wide{0}),
                         -std::nextafter(tie, Wide{INFINITY})});
  }
  std::vector<uint16_t> expected(in.size());
  std::ranges::transform(in, expected.begin(), narrow);
  expect_on_any_processor(type, wide_type, formatted("{}(x)", type), in,
                          expected);
}

TEST(CpuCode, NarrowingRoundsOnceToNearestEven) {
  expect_rounding<float>("half", "float", from_half, to_half);
  expect_rounding<double>("half", "double", from_half, to_half);
  expect_rounding<float>("bfloat", "float", from_bfloat, to_bfloat);
  expect_rounding<double>("bfloat", "double", from_bfloat, to_bfloat);
}

TEST(CpuCode, EveryHalfIsWidenedExactly) {
  std::vector<uint16_t> in;
  std::vector<uint32_t> expected;
  for (uint32_t bits = 0; bits < 0x10000; ++bits) {
    in.push_back(bits);
    const float value = from_half(in.back());
    expected.push_back(std::isnan(value) ? 1 : std::bit_cast<uint32_t>(value));
  }
  expect_on_any_processor("uint", "half",
                          "x != x ? 1 : as_type<uint>(float(x))", in, expected);
}

TEST(CpuCode, ALongJustPastATieRoundsUpToABfloat) {
  constexpr int64_t tie = (int64_t{1} << 62) + (int64_t{1} << 54);
  expect_on_any_processor<uint16_t, int64_t>(
      "bfloat", "long", "bfloat(x)", {tie, tie + 1, -tie - 1, 3, -257, 259},
      {0x5e80, 0x5e81, 0xde81, 0x4040, 0xc380, 0x4382});
}

TEST(CpuCode, WideIntegersNeedNoOtherLibrary) {
  const std::vector<int64_t> in = {1, -7, 1234567, -(int64_t{1} << 40) + 5};
  std::vector<int64_t> expected;
  for (const int64_t x : in) {
    const __int128_t wide = (__int128_t{x} << 80) + 12345;
    const __int128_t third = wide / 3;
    const auto rounded = static_cast<__int128_t>(static_cast<float>(third));
    expected.push_back(static_cast<int64_t>(wide / (x - 1000) + wide % 1001 +
                                            (rounded >> 60)));
  }
  expect_on_any_processor(
      "long", "long",
      "[](__int128_t wide, long x) { return long(wide / (x "
      "- 1000) + wide % 1001 + (__int128_t(float(wide / 3)) "
      ">> 60)); }((__int128_t(x) << 80) + 12345, x)",
      in, expected);
}

TEST(CpuCode, AVectorMayBeMisaligned) {
  expect_on_any_processor<float, float>(
      "float", "float",
      "i < 4 ? metal::dot(*(device const float4*)(in + i) * x, float4(1)) : 0",
      {1, 2, 3, 4, 5, 6, 7}, {10, 28, 54, 88, 0, 0, 0});
}

TEST(CpuCode, MacsGetLibrariesOfTheirOwnKind) {
  constexpr std::string_view text =
      "kernel void k(device half* y) { *y = metal::simd_sum(*y) / 3; }";
  EXPECT_TRUE(library_for("arm64-apple-macos14", text)
                  .starts_with("\xcf\xfa\xed\xfe\x0c"));
  EXPECT_TRUE(library_for("x86_64-apple-macos14", text)
                  .starts_with("\xcf\xfa\xed\xfe\x07"));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { library_for("riscv64-linux-gnu", text); }, {{"riscv64"}}));
}

TEST(CpuCode, ALoopOverThreadsIsVectorised) {
  const std::string code = Source::from_text(R"(
      kernel void k(device float* y, device const float* x, constant float& a,
                    uint i [[thread_position_in_grid]]) { y[i] += a * x[i]; })")
                               .translate("k", Target::cpu);
  EXPECT_TRUE(std::regex_search(code, std::regex("store <.* x (float|i32)>")));
  EXPECT_EQ(code.find("memcheck"), std::string::npos);
}

// Each size is past a limit beyond which other passes run.
TEST(CpuCode, LongKernelsGiveTheSameResults) {
  for (const uint32_t count : {200, 1500, 7000}) {
    std::string steps = "[&] { float sum = 0; ";
    float sum = 0;
    for (uint32_t step = 1; step <= count; ++step) {
      steps += formatted("if (in[{0} % 3] > x) sum += {0}.0f;\n", step);
      sum += step % 3 == 2 ? static_cast<float>(step) : 0;
    }
    expect_on_any_processor<float, float>(
        "float", "float", steps + "return sum; }()", {1, 1, 2}, {sum, sum, 0});
  }
}

TEST(CpuFibers, LanesWithNoWayToGoOnAreAnError) {
  const __rt::Work work = {
      .geometry = {{2, 1, 1}, {1, 1, 1}, {0, 0, 0}, {2, 1, 1}},
      .units = {1, 1, 1},
      .end = 1};
  const __rt::FiberMain main = [](__rt::Lane* lane) {
    const auto collective = lane->index == 0
                                ? __rt::Collective::threadgroup_barrier
                                : __rt::Collective::ballot;
    backend::cpu::wait_for(*lane, __rt::Request::of(0b11, collective), 0);
    backend::cpu::end_fiber(*lane);
  };
  EXPECT_TRUE(throws<DeviceError>(
      [&] { backend::cpu::FiberTeam::of_this_thread().run(work, main, 4096); },
      {{"group (0, 0, 0)", "wait for each other"}}));
}

}  // namespace
}  // namespace metalloid::test
