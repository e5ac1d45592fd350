#include "base/format.h"
#include "metalloid/source.h"
#include "support/checks.h"

namespace metalloid::test {
namespace {

struct Case {
  std::string_view declarations;
  std::string_view body;
};

std::string error_of(const Case& each, Target target) try {
  Source::from_text(
      formatted("struct Pair {{ float a, b; }};\n{} kernel void k(device "
                "float* x) {{ float v = 0; {} }}",
                each.declarations, each.body))
      .translate("k", target);
  return "";
} catch (const CompileError& error) {
  return error.what();
}

TEST(AddressSpaces, WhatAppleRejectsIsReportedOnEveryTarget) {
  for (const Case& each : {
           Case{"void f(float& a) {}", "f(v);"},
           Case{"void f(int n, const half4* a) {}", "f(1, nullptr);"},
           Case{"void f(const Pair& a) {}", "f({});"},
           Case{"uint* f() { return nullptr; }", "f();"},
           Case{"struct S { uint* p; };", "S s;"},
           Case{"", "float const* p = x;"},
           Case{"", "float4* p = nullptr;"},
           Case{"", "v = *(uint*)x;"},
           Case{"", "v = *reinterpret_cast<unsigned int*>(x);"},
           Case{"", "thread float* p = x + 1;"},
       }) {
    for (const Target target : {Target::cpu, Target::cuda, Target::metal}) {
      const std::string error = error_of(each, target);
      EXPECT_TRUE(error.starts_with("[compile] <source>:2: error: ") &&
                  error.find("address space") != std::string::npos)
          << each.declarations << each.body << " gave: " << error;
    }
  }
}

TEST(AddressSpaces, WhatOnlyLooksLikeAMistakePasses) {
  for (const Case& each : {
           Case{"void f(const thread float& a, float device* b) {}",
                "f(v, x);"},
           Case{"using D = device float; void f(D* a) {}", "f(x);"},
           Case{"template <class Pair> void f(Pair* a) {}", "f(x);"},
           Case{"", "auto* p = x; auto& r = v; device const unsigned int* q;"},
           Case{"",
                "int Pair = 2, n = Pair * Pair; v = metal::max(Pair * n, Pair "
                "& n);"},
           Case{"", "v = sizeof(float) * 2 + float(1) * v;"},
           Case{"", "const device float* p = x + 1;"},
           Case{"", "{ float x[2]; thread float* p = x; }"},
           Case{"void unused(float* a) {}", ""},
       }) {
    EXPECT_EQ(error_of(each, Target::cpu), "")
        << each.declarations << each.body;
  }
}

}  // namespace
}  // namespace metalloid::test
