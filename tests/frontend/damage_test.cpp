#include <regex>

#include "compiler/module.h"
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
    T get() const { return all[0]; }
    T operator()(float x) { return x; }
    static constant constexpr int size = N / 2;
  };
  float operator+(Box<float> p, int q) { return p.get() / q; }
  template <class T> [[kernel, max_total_threads_per_threadgroup(sizeof(T))]] void f(
      device T* out [[buffer(n::b)]], uint i [[thread_position_in_grid]]) {
    threadgroup T s[4] = {0}, *p;
    int r[2] = {[0 ... 1] = width};
    for (int j = 0; j < 4; ++j) { if (i % 2) continue; s[j] += simd_sum(T(i)); }
    switch (i) { case 1: simd_max(1); break; default: return; }
    do { i >>= 1; } while (i && simd_any(i > 1));
    auto g = [&](int x) { return x ? (char)corner.yx.x : 0.5h; };
    out[i] = Box<float>(g(i++ + r[0]++)) + 1;
  }
  template [[host_name("k")]] kernel decltype(f<half>) f<half>;
)";

bool compiles(const std::string& source) {
  try {
    return !msl::Module(source, {})
                .kernel("k", {{"width", {1}}})
                .bitcode->empty();
  } catch (const Error& error) {
    EXPECT_EQ(std::string_view(error.what()).find("The compiler"),
              std::string::npos)
        << error.what() << source;
    return false;
  }
}

// The compiler's own crash is an error too, which this test does not accept.
TEST(Damage, TokensRemovedOrReplacedGiveAKernelOrAnError) {
  const std::string sound(sound_source);
  ASSERT_TRUE(compiles(sound));
  const std::regex pattern(R"([\w.]+|"\w+"|[-+*/%=<>&|:]+|\S)");
  const std::vector<std::string> tokens(
      std::sregex_token_iterator(sound.begin(), sound.end(), pattern), {});
  const auto is_bracket = [](const std::string& token) {
    return token.find_first_of("()[]{}") != std::string::npos;
  };
  constexpr int rounds = 200;
  Random random(7);
  int refused = 0;
  for (int round = 0; round < rounds; ++round) {
    std::vector<std::string> damaged = tokens;
    for (uint64_t count = random.between(1, 3); count > 0; --count) {
      std::string& token = damaged[random.between(0, damaged.size() - 1)];
      const std::string& other = tokens[random.between(0, tokens.size() - 1)];
      // Unmatched brackets would end every round at the first step.
      if (!is_bracket(token)) {
        token = is_bracket(other) ? "" : other;
      }
    }
    std::string source;
    for (const std::string& token : damaged) {
      source.append(token) += ' ';
    }
    refused += compiles(source) ? 0 : 1;
  }
  EXPECT_GT(refused, rounds / 20);
  EXPECT_LT(refused, rounds - rounds / 20);
}

}  // namespace
}  // namespace metalloid::test
