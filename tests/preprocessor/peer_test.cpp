#include <gtest/gtest.h>

#include <random>

#include "base/format.h"
#include "preprocessor/harness.h"

namespace metalloid::msl {
namespace {

TEST(AgainstPeer, TrickyPrograms) {
  for (const char* source : {
           // Rescanning, and names that must stay hidden.
           "#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)",
           "#define a a b\n#define b a c\n#define I(x) x\na b I(I(a))",
           "#define f(x) x(f)\nf(f) f(f)(1)",
           "#define L (\n#define R )\n#define F(x) [x]\n#define I(x) x\n"
           "F L 1 R I(F L 1 R)",
           "#define E\n#define D(m) m E\n#define A() 1\n#define X(x) x\n"
           "D(A)() X(D(A)())",
           "#define h g(~\n#define g(x) <x>\nh 5) g\n\n(\n1\n) g + g",
           "#define F(x) x\nF\n#define Y 2\n(Y)",
           "#define F(x) x x\nF(\n#undef F\n#define F 7\n#if 1\nF\n#endif\n)",
           // # and ##.
           "#define S(x) #x\nS( a  +\n/**/b \"q\\n\" '\"' ) S() S(\\n) S((,))",
           "#define S(x) #x\n#define T(x) S(x)\n#define E\n#define P(a) [ a]\n"
           "T(a E+b) T(P()) T(P(1)) T(-E-)",
           "#define C(a,b,c) a##b##c\nC(1,2,3) C(,4,5) C(6,,7) C(,,) C(<,<,=)"
           " C(1e,+,3) C(u8,,\"s\") C(x y,z w,v)",
           "#define HH # ## #\n#define S(a) #a\n#define T(a) S(a)\nT(x HH y)",
           "#define AB 1\n#define A 2\n#define C(a,b) a##b a\nC(A,B) C(A,)",
           "#define W(s) L ## #s\nW(a)",
           // Variadics.
           "#define V(...) f(__VA_ARGS__) #__VA_ARGS__\nV() V(1, (2,3) ,4)",
           "#define V(a, ...) f(a, ## __VA_ARGS__)\nV(1) V(1,2,3) V(1,V(2))",
           "#define V(a, rest...) a:rest\nV(1,2,3) V(1)",
           "#define E\n#define V(a,...) f(a __VA_OPT__(,(x)) __VA_ARGS__)\n"
           "V(1) V(1,) V(1,E) V(1,2)",
           "#define H(X,...) __VA_OPT__(a X ## X) ## b\nH(,1) H(z,1) H(z)",
           "#define H(X,...) #__VA_OPT__(X##X X##X) p##__VA_OPT__()q\nH(,0) "
           "H(k,0) H(k)",
           // Tokens.
           "1.0h 0x1p-3f 1'000'000ul 1..e+x .5bf a+++++b x->*y a...b <::a> "
           "<% %> <: :> 'a' '\\'' \"a\\\"//\" L'x'",
           "#define x 1\nR\"a(x )\" /* \\\n\n)a\" x u8R\"(\")\" __LINE__",
           "#def\\\nine A\\\nB 1 /* \n */ 2 // \\\n 3\nAB __LI\\\nNE__",
           "%:define C(a,b) a %:%: b\nC(x,y)\n#\n /**/ # /**/ define Q 1\nQ",
           "#define L __LINE__\n#define I(x) x\nL I(\nL\n) __COUNTER__ "
           "I(__COUNTER__)\n#line 70 \"a\\\\b.h\"\nL __FILE__\n#line L\nL",
           "#define A 1\n#pragma push_macro(\"A\")\n#undef A\nA\n"
           "#pragma pop_macro(\"A\")\nA",
           // Conditionals.
           "#if 0\ndon't @ \"\n#bogus\n#if 1/0\n#else\n#endif\n/*\n#endif*/\n"
           "#elif 1\na\n#elif 1/0\nb\n#else\nc\n#endif",
           "#define D defined(X) && defined Y\n#define X\n#define Y 0\n#if D\n"
           "a\n#endif\n#ifndef X\nb\n#else\nc\n#endif",
           "#if not false and (true bitor 0) not_eq 0 and compl 0 xor 1\na\n"
           "#endif",
           "#if '\\377' < 0 && 'a' == 97 && '\\n' == 0xA && 0b11 == 03\na\n"
           "#endif",
           "#if defined __has_include && "
           "!__has_include(\"no/such.h\")\na\n#endif",
       }) {
    EXPECT_EQ(expanded(source), expanded_by_peer(source).value()) << source;
  }
}

class RandomPrograms {
 public:
  std::string macros() {
    std::string text;
    for (const char* head : {"A", "B", "F(x)", "G(x, y)", "V(x, ...)", "Z()"}) {
      text +=
          formatted("#undef {}\n#define {} {}\n", head[0], head, body(head));
    }
    return text + words(0) + words(0) + ";\n";
  }

  std::string expression(int depth) {
    if (depth == 0 || chance(5)) {
      return pick({"0", "1", "2", "7", "63", "1u", "0u", "true", "unknown",
                   "0x7fffffffffffffff", "0xffffffffffffffff", "010"});
    }
    std::string text = expression(depth - 1);
    if (chance(4)) {
      return pick({"- ", "+ ", "!", "~"}) + "(" + text + ")";
    }
    if (chance(8)) {
      text += " ? " + expression(depth - 1);
      return text + " : " + expression(depth - 1);
    }
    text += " " + pick({"+", "-", "*", "/", "%", "<<", ">>", "<", ">",
                        "<=", ">=", "==", "!=", "&", "|", "^", "&&", "||"});
    return text + " " + expression(depth - 1);
  }

 private:
  bool chance(uint32_t one_in) { return random_() % one_in == 0; }

  std::string pick(const std::vector<std::string>& choices) {
    return choices[random_() % choices.size()];
  }

  std::string body(std::string_view head) {
    names_ = {"A", "B", "F", "G", "V", "Z", "k", "1", "+", "A", "B"};
    parameters_.clear();
    if (head.size() > 3) {
      parameters_ = {"x", head[0] == 'G'   ? "y"
                          : head[0] == 'V' ? "__VA_ARGS__"
                                           : "x"};
    }
    std::string text = words(1);
    if (head[0] == 'V' && chance(2)) {
      // GCC expands x, and may find an error in it, even if the part is unused.
      text += " __VA_OPT__(" + words(1) + ") x";
    }
    parameters_.clear();
    return chance(20) ? text + pick({" F(", ")", ","}) : text;
  }

  std::string word() {
    return !parameters_.empty() && chance(2) ? pick(parameters_) : pick(names_);
  }

  std::string words(int depth) {
    std::string text;
    for (uint32_t count = random_() % 4; count > 0; --count) {
      text += " " + item(depth);
    }
    return text;
  }

  std::string item(int depth) {
    if (depth < 3 && chance(3)) {
      const std::string name = pick({"F", "G", "V", "Z", ""});
      std::string text = name + "(" + (name == "Z" ? "" : words(depth + 1));
      if (name == "G" || (name == "V" && chance(2))) {
        text += "," + words(depth + 1);
      }
      return text + ")";
    }
    std::string text = word();
    if (parameters_.empty() || !chance(3)) {
      return text;
    }
    return chance(2) ? "#" + pick(parameters_) : text + " ## " + word();
  }

  std::mt19937 random_{20240};
  std::vector<std::string> names_;
  std::vector<std::string> parameters_;
};

/// The peer takes all that we accept in one run, and the first few that we
/// refuse in a run each.
void expect_peer_agrees(const std::vector<std::string>& programs) {
  std::vector<std::string> accepted;
  std::string batch;
  size_t refused = 0;
  for (const std::string& program : programs) {
    if (refusal(program) == "accepted") {
      accepted.push_back(program + "END\n");
      batch += accepted.back();
    } else if (++refused <= 40) {
      EXPECT_EQ(expanded_by_peer(program), std::nullopt) << program;
    }
  }
  ASSERT_GT(accepted.size(), programs.size() / 2);
  const std::string theirs = expanded_by_peer(batch).value();
  size_t start = 0;
  for (const std::string& program : accepted) {
    const size_t end = theirs.find("END", start) + 3;
    ASSERT_EQ(expanded(program), theirs.substr(start, end - start)) << program;
    start = end + 1;
  }
}

TEST(AgainstPeer, RandomMacros) {
  RandomPrograms random;
  std::vector<std::string> programs(4000);
  for (std::string& program : programs) {
    program = random.macros();
  }
  expect_peer_agrees(programs);
}

TEST(AgainstPeer, RandomConditions) {
  RandomPrograms random;
  std::vector<std::string> programs(3000);
  for (std::string& program : programs) {
    program = formatted(
        "#if {0}\ntrue\n#endif\n#if ({0}) < 0\nnegative\n#endif\n"
        "#if ({0}) % 3\nindivisible\n#endif\n",
        random.expression(4));
  }
  expect_peer_agrees(programs);
}

}  // namespace
}  // namespace metalloid::msl
