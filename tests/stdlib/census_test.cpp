#include <set>

#include "msl/preprocessor.h"
#include "msl/program.h"
#include "stdlib/evaluate.h"

namespace metalloid::test {
namespace {

/// "sin" for each function that a source may call, and "fast::sin" where that
/// is another function. Operators and Apple's internals are left out.
std::set<std::string> declared_functions() {
  std::set<std::string> names;
  for (const Target target : {Target::cpu, Target::cuda}) {
    for (const msl::Item& item :
         msl::standard_library(target, Math::safe).items) {
      const msl::Declaration& function = *item.declaration;
      const std::string name(function.name());
      if (function.kind == msl::Declaration::Kind::function &&
          function.has_body() && !item.is_internal() && name != "operator" &&
          !name.starts_with("__")) {
        names.insert(item.scope == "metal::fast::" ? "fast::" + name : name);
      }
    }
  }
  return names;
}

std::set<std::string> called_functions() {
  std::set<std::string> names;
  for (const std::string& body : counted_bodies()) {
    const msl::TokenStream stream = msl::preprocess(body, {});
    const std::vector<msl::Token>& tokens = stream.tokens;
    for (size_t i = 2; i + 1 < tokens.size(); ++i) {
      if (tokens[i + 1].text == "(" || tokens[i + 1].text == "<") {
        const bool is_fast = tokens[i - 2].text == "fast";
        names.insert((is_fast ? "fast::" : "") + std::string(tokens[i].text));
      }
    }
  }
  return names;
}

TEST(Census, EveryFunctionOfTheLibraryIsInATest) {
  const std::set<std::string> declared = declared_functions();
  const std::set<std::string> called = called_functions();
  for (const char* name : {"as_type", "sin", "fast::sin", "quad_xor"}) {
    ASSERT_TRUE(declared.contains(name)) << name;
  }
  for (const std::string& name : declared) {
    EXPECT_TRUE(called.contains(name)) << name << " has no test";
  }
  RecordProperty("functions", static_cast<int>(declared.size()));
}

}  // namespace
}  // namespace metalloid::test
