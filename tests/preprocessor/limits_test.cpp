#include <gtest/gtest.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/format.h"
#include "metalloid/error.h"
#include "preprocessor/harness.h"

namespace metalloid::msl {
namespace {

void expect_past_limit(std::string_view source, std::string_view what,
                       const PreprocessOptions& options = {}) {
  try {
    preprocess(source, options);
    ADD_FAILURE() << "accepted: " << what;
  } catch (const CompileError& error) {
    const std::string message = error.what();
    EXPECT_NE(message.find(what), std::string::npos) << message;
    EXPECT_GT(error.value().value(), error.limit().value());
    EXPECT_NE(message.find(std::to_string(*error.limit())), std::string::npos);
  }
}

/// M<levels> is 2^levels copies of `seed`.
std::string doubling(std::string_view seed, int levels) {
  std::string text = formatted("#define M0 {}\n", seed);
  for (int i = 1; i <= levels; ++i) {
    text += formatted("#define M{0} M{1} M{1}\n", i, i - 1);
  }
  return text;
}

std::string nested_calls(size_t depth) {
  return repeated("F(", depth) + "x" + repeated(")", depth);
}

TEST(Limits, MacroBombsAreRefused) {
  expect_past_limit(doubling("x", 60) + "M60", "to expand one macro");
  expect_past_limit(doubling("", 60) + "#if M60", "to expand one macro");
  expect_past_limit(doubling("", 17) + repeated("M17 ", 99), "all macros");
  expect_past_limit("#define F(x) x x x x\n" + nested_calls(40), "one macro");
  expect_past_limit("#define C(x) x##x\n#define F(x) C(x)\n" + nested_calls(60),
                    "macro");
}

TEST(Limits, NestingIsBounded) {
  constexpr size_t kDeep = 100'000;
  expect_past_limit("#define F(x) x\n" + nested_calls(kDeep), "one macro");
  expect_past_limit("#define F(x) x\n" + nested_calls(300), "nesting");
  expect_past_limit(repeated("#if 1\n", kDeep), "nesting");
  for (const char* opener : {"(", "!", "1?", "0?0:"}) {
    expect_past_limit("#if " + repeated(opener, kDeep), "nesting");
  }
  EXPECT_EQ(expanded("#define F(x) x\n" + nested_calls(200)), "x");
}

TEST(Limits, LongChainsUseNoStack) {
  std::string text = "#define M0 end\n";
  for (int i = 1; i <= 50'000; ++i) {
    text += formatted("#define M{} M{}\n", i, i - 1);
  }
  EXPECT_EQ(
      expanded(text + "M50000\n#if 0" + repeated("+0", 50'000) + "\n#endif"),
      "end");
}

TEST(Limits, SizesAreBounded) {
  expect_past_limit(std::string(33 << 20, ' '), "size in bytes of the source");
  expect_past_limit(std::string(9 << 20, ';'), "tokens after preprocessing");
  expect_past_limit("#define A " + std::string(2 << 20, ';'), "one directive");
}

TEST(Limits, IncludesEndQuickly) {
  const TemporaryDirectory folder;
  const PreprocessOptions options{.include_dirs = {folder.path()}};
  put(folder, "a.h", "#include \"b.h\"");
  put(folder, "b.h", "#include \"a.h\"");
  expect_past_limit("#include <a.h>", "depth of #include", options);

  put(folder, "0", "");
  for (int i = 1; i <= 30; ++i) {
    put(folder, std::to_string(i),
        repeated(formatted("#include <{}>\n", i - 1), 2));
  }
  expect_past_limit("#include <30>", "included files", options);

  std::filesystem::resize_file(put(folder, "huge.h", ""), uint64_t{1} << 36);
  expect_past_limit("#include <huge.h>", "size in bytes", options);

  ASSERT_EQ(mkfifo(folder.file("pipe").c_str(), 0600), 0);
  EXPECT_NE(refusal("#include <pipe>", options).find("not a regular file"),
            std::string::npos);
  EXPECT_NE(refusal("#include <.>", options).find("cannot find"),
            std::string::npos);
}

}  // namespace
}  // namespace metalloid::msl
