#include "compiler/workers.h"

#include <gtest/gtest.h>

#include "support/checks.h"

namespace metalloid::msl {
namespace {

using Names = std::vector<std::string>;
using test::throws;

constexpr uint64_t gibibyte = uint64_t{1} << 30;

std::vector<std::string> names_in(const std::string& text,
                                  const Budget& budget) {
  const SourceInput input = {.text = text, .file_name = "k.metal"};
  return wire::decode<Outline>(
             run_task(Task::outline, wire::encode(input), budget, "k.metal"))
      .names;
}

// It is only 40 deep, and has 2^40 instances.
const std::string tree_of_templates = R"(
  template <int Depth, long Path> struct Tree {
    static constant constexpr int size =
        Tree<Depth - 1, 2 * Path>::size + Tree<Depth - 1, 2 * Path + 1>::size;
  };
  template <long Path> struct Tree<0, Path> {
    static constant constexpr int size = 0;
  };
  static_assert(Tree<40, 0>::size == 0, "");)";

void expect_a_worker_to_answer() {
  EXPECT_EQ(names_in("kernel void k() {}", {20, 2 * gibibyte}), Names{"k"});
}

TEST(Workers, StopAtTheirLimitOnTime) {
  EXPECT_TRUE(throws<CompileError>(
      [] { names_in(tree_of_templates, {1, 2 * gibibyte}); },
      {{"reached its limit of 1 second on k.metal"}}));
  expect_a_worker_to_answer();
}

TEST(Workers, StopAtTheirLimitOnMemory) {
#if !defined(__linux__) || defined(__SANITIZE_ADDRESS__) || \
    defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "Only Linux enforces the limit, and not under a sanitizer.";
#endif
  EXPECT_TRUE(throws<CompileError>(
      [] { names_in(tree_of_templates, {60, gibibyte / 2}); },
      {{"out of memory on k.metal. Its limit is 512 MiB"}}));
  expect_a_worker_to_answer();
}

TEST(Wire, RefusesAMessageThatIsCutShort) {
  const std::string whole = wire::encode(Outline{.names = {"a", "bc"}});
  EXPECT_EQ(wire::decode<Outline>(whole).names, (Names{"a", "bc"}));
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(wire::decode<Outline>(whole.substr(0, size)), DeviceError);
  }
}

}  // namespace
}  // namespace metalloid::msl
