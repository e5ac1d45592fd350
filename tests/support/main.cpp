#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "support/full_run.h"

namespace {

class SkipSlowTests : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    const std::string name = std::string(test.test_suite_name()) + test.name();
    if (name.find("Slow") != std::string::npos) {
      GTEST_SKIP() << "Slow: set METALLOID_TEST_FULL=1 to run it.";
    }
  }
};

}  // namespace

int main(int argc, char** argv) {
  // Tests leave the user's own cache and tuning results alone.
  setenv("METALLOID_CACHE_DIR", METALLOID_TEST_CACHE_DIR, /*replace=*/1);
  testing::InitGoogleTest(&argc, argv);
  if (!metalloid::test::is_full_run()) {
    testing::UnitTest::GetInstance()->listeners().Append(new SkipSlowTests);
  }
  return RUN_ALL_TESTS();
}
