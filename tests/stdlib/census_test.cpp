#include <cctype>
#include <set>

#include "base/files.h"
#include "base/process.h"
#include "stdlib/evaluate.h"

namespace metalloid::test {
namespace {

bool is_letter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

/// The words of a file with its macros expanded, and other characters singly.
std::vector<std::string> tokens_of(const std::string& path) {
  const TemporaryDirectory folder;
  const std::string expanded = folder.file("expanded");
  const ProcessResult result =
      run_process({METALLOID_PREPROCESSOR, "-E", "-P", "-w", "-undef", "-x",
                   "c++", path, "-o", expanded},
                  std::chrono::minutes(1));
  EXPECT_TRUE(result.succeeded()) << result.output;
  const std::string text = read_file(expanded).value_or("");
  std::vector<std::string> tokens;
  char last = ' ';
  for (const char c : text) {
    if (is_letter(c) && is_letter(last)) {
      tokens.back() += c;
    } else if (c != ' ' && c != '\n') {
      tokens.emplace_back(1, c);
    }
    last = c;
  }
  return tokens;
}

/// "sin" for each function that a source may call, and "fast::sin" where that
/// is another function. Operators and Apple's internals are left out.
std::set<std::string> declared_functions() {
  const std::vector<std::string> tokens = tokens_of("prelude/metal/stdlib.h");
  std::set<std::string> names;
  // The path of each open bracket. One that is no namespace's adds a "?".
  std::vector<std::string> scopes = {""};
  for (size_t i = 2; i < tokens.size(); ++i) {
    const std::string& name = tokens[i - 1];
    const std::string& before = tokens[i - 2];
    const std::string scope = scopes.back();
    if (tokens[i] == "(" && is_letter(name[0]) && !name.starts_with("__") &&
        (is_letter(before[0]) || before == ">") && name != "operator" &&
        name != "decltype" && scope.find_first_of("?_") == std::string::npos) {
      names.insert(scope == "metal::fast::" ? "fast::" + name : name);
    }
    if (tokens[i] == "{" || tokens[i] == "(") {
      scopes.push_back(scope + (before == "namespace" ? name + "::" : "?"));
    } else if (tokens[i] == "}" || tokens[i] == ")") {
      scopes.pop_back();
    }
  }
  return names;
}

std::set<std::string> called_functions() {
  std::set<std::string> names;
  const TemporaryDirectory folder;
  for (const std::string& body : counted_bodies()) {
    write_file_atomically(folder.file("body"), body);
    const std::vector<std::string> tokens = tokens_of(folder.file("body"));
    for (size_t i = 3; i + 1 < tokens.size(); ++i) {
      if (tokens[i + 1] == "(" || tokens[i + 1] == "<") {
        names.insert((tokens[i - 3] == "fast" ? "fast::" : "") + tokens[i]);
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
