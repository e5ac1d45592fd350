#include <gtest/gtest.h>

#include "base/files.h"
#include "cache/tuning_store.h"
#include "runtime/build.h"
#include "runtime/state.h"

namespace metalloid::test {
namespace {

// Users have such files, so the sample is never edited. A new format gets one
// of its own.
TEST(StoredTuning, ASampleOfFormat1IsRead) {
  const std::string key = "531f0c6e8d2b4a7f9e01c3d5b7a98642-0a0a06";
  const auto sample = read_file("tests/public/samples/tuning-1.json");
  ASSERT_TRUE(sample) << "Run this from the repository's root.";

  const TemporaryDirectory folder;
  const cache::TuningStore store(folder.path());
  ASSERT_EQ(store.put(key, {}), "");
  write_file_atomically(folder.file("tuning/" + key + ".json"), *sample);
  EXPECT_EQ(store.find(key), (Size3{64, 4, 2}));
}

std::string key_of(std::string_view text, const std::string& file_name) {
  const Source source = Source::from_text(text, {.file_name = file_name});
  return detail::code_key(detail::Access::state(source)->kernel("one"));
}

TEST(StoredTuning, IsFoundByTheCodeAlone) {
  const std::string key = "500bc66cbb8896b154e831d0bf8cad31";
  EXPECT_EQ(key_of("kernel void one(device int* y) { *y = 1; }", "a.metal"),
            key);
  EXPECT_EQ(key_of("// New.\nkernel void one(device int* y) {\n  *y = 1;\n}",
                   "moved/b.metal"),
            key);
  EXPECT_NE(key_of("kernel void one(device int* y) { *y = 2; }", "a.metal"),
            key);
}

}  // namespace
}  // namespace metalloid::test
