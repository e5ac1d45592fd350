#include "msl/lexer.h"
#include "msl/module.h"
#include "support/checks.h"
#include "support/data.h"

namespace metalloid::test {
namespace {

constexpr std::string_view sound_source = R"(
  using namespace metal;
  namespace n { enum E { a = 1, b }; typedef void (fn)(int); using metal::exp; }
  constant int width [[function_constant(0)]];
  constant float2 corner(1, 2);
  template <class T, int N = 2> struct Box {
    union { struct { half d; }; T all[N]; };
    Box(T x) thread : all{x} {}
    T get() const device { return all[0]; }
    T operator()(float x) { return x; }
    static constant int size = N / 2;
  };
  float operator+(Box<float> p, int q) { return p.get() / q; }
  template <class T> [[kernel, max_total_threads_per_threadgroup(sizeof(T))]] void f(
      device T* out [[buffer(b)]], uint i [[thread_position_in_grid]]) {
    threadgroup T s[4] = {0}, *p;
    int r[2] = {[0 ... 1] = width};
    for (int j = 0; j < 4; ++j) { if (i % 2) continue; s[j] += simd_sum(T(i)); }
    switch (i) { case 1: simd_max(1); break; default: return; }
    do { i >>= 1; } while (i && simd_any(i > 1));
    auto g = [&](int x) { return x ? (char)corner.yx.x : 0.5h; };
    out[i] = Box<float>(g(i++, r[0]++)) + 1;
  }
  template [[host_name("k")]] kernel decltype(f<half>) f<half>;
)";

bool translates(const std::string& source, Target target) {
  try {
    const msl::Module module(source, {});
    module.entry("k");
    return !module.lower("k", {{"width", {1}}}, target).empty();
  } catch (const Error&) {
    return false;
  }
}

// Anything but a typed error, a crash included, fails the test.
TEST(Damage, TokensRemovedOrReplacedGiveTextOrAnError) {
  ASSERT_TRUE(translates(std::string(sound_source), Target::cpu));
  const std::vector<msl::Token> tokens = msl::tokenize(sound_source, {});
  Random random(7);
  int refused = 0;
  for (int round = 0; round < 600; ++round) {
    std::vector<msl::Token> damaged = tokens;
    for (uint64_t count = random.between(1, 12); count > 0; --count) {
      msl::Token& token = damaged[random.between(0, damaged.size() - 1)];
      const msl::Token& other = tokens[random.between(0, tokens.size() - 1)];
      // Unmatched brackets would end every round at the first step.
      if (token.text.find_first_of("()[]{}") == std::string_view::npos) {
        const bool is_bracket =
            other.text.find_first_of("()[]{}") != std::string_view::npos;
        token.text = is_bracket ? "" : other.text;
      }
    }
    std::string source;
    for (const msl::Token& token : damaged) {
      source.append(token.text) += ' ';
    }
    refused +=
        translates(source, round % 2 == 0 ? Target::cpu : Target::cuda) ? 0 : 1;
  }
  EXPECT_GT(refused, 30);
  EXPECT_LT(refused, 570);
}

}  // namespace
}  // namespace metalloid::test
