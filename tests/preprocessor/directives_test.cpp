#include <gtest/gtest.h>

#include <filesystem>

#include "msl/lexer.h"
#include "preprocessor/harness.h"

namespace metalloid::msl {
namespace {

using namespace std::string_literals;

std::string places(std::string_view source) {
  const TokenStream stream = preprocess(source, {.file_name = "a"});
  std::string text;
  for (const Token& token : stream.tokens) {
    text += std::string(token.text) + "@" + stream.files[token.location.file] +
            std::to_string(token.location.line) + " ";
  }
  return text;
}

TEST(Lexer, GivesKindsAndLongestMatches) {
  using enum TokenKind;
  const std::vector<std::pair<std::string_view, TokenKind>> expected{
      {"a_1", identifier}, {">>=", punctuator},  {"1.0e-3h", number},
      {"[", punctuator},   {"[", punctuator},    {"u8\"\\\"\"", string},
      {"::", punctuator},  {"'x'", character},   {"1'000", number},
      {"@", other},        {"R\"(\")\"", string}};
  const std::vector<Token> tokens = tokenize(
      "a_1>>=1.0e-3h[[u8\"\\\"\"::'x' /* */\n1'000@R\"(\")\"// z", {3, 9});
  ASSERT_EQ(tokens.size(), expected.size());
  for (size_t i = 0; i < tokens.size(); ++i) {
    EXPECT_EQ(std::pair(tokens[i].text, tokens[i].kind), expected[i]);
    EXPECT_EQ(tokens[i].follows_space, i == 8);
    EXPECT_EQ(tokens[i].location.line, 9U);
  }
}

TEST(Locations, FollowUsesArgumentsAndLineDirectives) {
  EXPECT_EQ(
      places("#define I(x) p x\n#define O(x) I(x)\nO(\nq) \\\nr /*\n*/ s\n"
             "#line 40 \"b\"\nt\n\nu\n# 7 \"c\" 1\nv"),
      "p@a3 q@a4 r@a5 s@a6 t@b40 u@b42 v@c7 ");
}

TEST(Spacing, KeepsTokensApartWhenWrittenOut) {
  const TokenStream stream =
      preprocess("#define I(x) x\n-I(-)I(a)I(b)I(1)I(.)x(y)I(/)I(*)", {});
  std::string text;
  for (const Token& token : stream.tokens) {
    text.append(token.follows_space ? " " : "").append(token.text);
  }
  EXPECT_EQ(text, " - -a b 1 .x(y)/ *");
}

TEST(Pragmas, ArePassedOnWithLoopHintsExpanded) {
  EXPECT_EQ(expanded("#define N 4\n#define P(x) _Pragma(#x)\n#define I(x) x\n"
                     "#pragma unroll N\n#pragma METAL N // c\n#pragma\n"
                     "I(P(clang loop unroll_count(N)) for) P(m \"s\")"),
            "<unroll 4> <METAL N> <clang loop unroll_count(4)> for <m \"s\">");
}

TEST(Directives, WarnAndAnswerQueries) {
  EXPECT_EQ(preprocess("\n#warning mind  this", {.file_name = "a"}).warnings,
            std::vector<std::string>{"a:2: warning: mind this"});
  EXPECT_EQ(
      expanded("#if __has_builtin(__builtin_expect) && "
               "__has_attribute(__aligned__) && __has_feature(cxx_constexpr)"
               " && !__has_builtin(x) && !__has_extension(blocks) && "
               "!__has_attribute(ext_vector_type)\nyes\n#endif\n"
               "#if 0\n#elifndef Q\nalso\n#endif"),
      "yes also");
}

TEST(Directives, ErrorsNameTheLineAndTheCause) {
  for (const auto& [source, message] :
       std::vector<std::pair<std::string, std::string>>{
           {"#error it's  wrong", "#error it's  wrong"},
           {"#if 1", "this #if has no #endif"},
           {"#if 0\n#if 1\n#endif", "this #if has no #endif"},
           {"#endif", "this #endif has no #if"},
           {"#bogus", "#bogus is not a directive"},
           {"#if", "#if expects a value at the end of the line"},
           {"#if 1 2", "#if expects an operator before '2'"},
           {"#if (1", "#if expects ')' at the end of the line"},
           {"#if 1 / 0", "#if divides by zero"},
           {"#if 1.5", "in #if, '1.5' is not a 64-bit integer"},
           {"#if defined(", "'defined' takes one macro's name"},
           {"#ifdef", "#ifdef needs a macro's name"},
           {"#define 1", "#define needs a macro's name"},
           {"#define G(a, a)", "in macro 'G', two parameters are named 'a'"},
           {"#define G(a) #b",
            "in macro 'G', # is not followed by a parameter"},
           {"#define G a ##", "in macro 'G', ## has nothing on its right"},
           {"#include x", "expected a file's name, as \"name\" or <name>"},
           {"#line x",
            "#line takes a number below 2^31, and perhaps a \"name\""},
           {"F(1)", "macro 'F' takes 2 argument(s), and was given 1"},
           {"F(1,\n2", "the arguments of macro 'F' have no closing ')'"},
           {"F(/, /)", "pasting '/' and '/' does not give one token"},
           {"_Pragma(1)", "_Pragma takes one string literal in parentheses"},
           {"a /* b", "this comment has no closing */"},
           {"\"a\nb\"", "this literal has no closing \""},
           {"a @", "stray '@' in the source"},
           {"a \0"s, "stray byte 0x00 in the source"},
       }) {
    EXPECT_EQ(refusal("#define F(a, b) a ## b\n" + source, {.file_name = "k"}),
              "k:2: error: " + message);
  }
}

TEST(Defines, AreMacrosAndNothingElse) {
  EXPECT_EQ(
      expanded("A F(1, 2) E P",
               {.defines = {{"A", "(3)"}, {"F(a, b)", "b - a"}, {"E", ""}},
                .predefined = "#define A 1\n#define P 2"}),
      "( 3 ) 2 - 1 2");
  EXPECT_EQ(expanded("A B", {.defines = {{"A", "1\n#define B 2"}}}),
            "1 # define B 2 B");
  for (const char* name : {"", "1a", "a b", "a=1", "-o", "F(a) b(c)", "a//"}) {
    EXPECT_NE(
        refusal("", {.defines = {{name, "1"}}}).find("not a macro's name"),
        std::string::npos)
        << name;
  }
  EXPECT_NE(refusal("", {.defines = {{"A", "/*"}}}).find("unclosed"),
            std::string::npos);
}

TEST(Includes, SearchInOrderAndReadGuardedFilesOnce) {
  const TemporaryDirectory folder;
  put(folder, "src/a.h", "beside");
  put(folder, "o'dd é/a.h", "listed\n#include \"b.h\"");
  put(folder, "o'dd é/b.h", "#pragma once\nonce");
  put(folder, "src/own", "disk");
  put(folder, "src/guard.h", "#ifndef G\n#define G\nguard\n#endif\n");
  put(folder, "src/part.h", "#ifndef G\n#endif\npart\n");
  put(folder, "src/else.h", "#ifndef G\n#else\nelse\n#endif\n");
  std::filesystem::create_symlink(folder.file("o'dd é/b.h"),
                                  folder.file("src/link.h"));
  const PreprocessOptions options{
      .file_name = folder.file("src/main.metal"),
      .include_dirs = {folder.file("o'dd é")},
      .built_in = [](std::string_view name) {
        return name == "own" ? std::optional<std::string_view>("built")
                             : std::nullopt;
      }};
  EXPECT_EQ(
      expanded("#include \"a.h\"\n#define H <a.h>\n#include H\n"
               "#include \"link.h\"\n#include <own>\n#include \"own\"\n"
               "#include <metal_unheard_of>\n"
               "#if __has_include(<b.h>) && !__has_include(<part.h>)\nhas\n"
               "#endif",
               options),
      "beside listed once built disk has");
  EXPECT_EQ(expanded(repeated("#include \"guard.h\"\n#include \"part.h\"\n"
                              "#include \"else.h\"\n",
                              2) +
                         "#undef G\n#include \"guard.h\"",
                     options),
            "guard part else part else guard");
  EXPECT_EQ(refusal("#include \"no.h\"", options),
            options.file_name +
                ":1: error: cannot find the file \"no.h\" in '" +
                folder.file("src/") + "', '" + folder.file("o'dd é") +
                "'. Add the folder that holds it to the include folders (-I).");
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(SavedFiles, GiveTheCleanResult) {
  const std::u16string wide = u"#define A \\\r\n1 // é\r\nA \"é€😀\"\r\nb\r\n";
  const std::string clean = places("#define A \\\n1 // e\nA \"é€😀\"\nb\n");
  ASSERT_EQ(clean, "1@a3 \"é€😀\"@a3 b@a4 ");
  for (const std::string& saved :
       {"\xef\xbb\xbf#define A \\\n1 // e\nA \"é€😀\"\nb\n"s,
        "#define A \\\r\n1 // e\r\nA \"é€😀\"\r\nb\r\n"s,
        "#define A \\\r1 // e\rA \"é€😀\"\rb\r"s,
        "#define A \\ \t\r\n1 // \xe9\xff\nA\xc2\xa0\"é€😀\"\nb"s,
        utf16(u"\ufeff" + wide, false), utf16(u"\ufeff" + wide, true),
        utf16(wide, false), utf16(wide, true)}) {
    EXPECT_EQ(places(saved), clean) << saved;
  }
}

}  // namespace
}  // namespace metalloid::msl
