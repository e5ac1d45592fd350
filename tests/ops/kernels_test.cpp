#include "support/fixture.h"

namespace metalloid::test {
namespace {

using Kernels = DeviceTest;
METALLOID_ON_EVERY_DEVICE(Kernels);

using Macros = std::map<std::string, std::string>;

/// A flag that is left out is an undeclared name, so all are given.
CompileOptions options_with(Macros macros) {
  macros.insert({{"ELEMENT", "bfloat"},
                 {"WEIGHT", "float"},
                 {"LABEL", "long"},
                 {"COLUMN_SUM", "float"},
                 {"RESULT", "half"},
                 {"PACK", "8"},
                 {"PACKS", "2"},
                 {"LANES", "32"},
                 {"ROWS", "1"},
                 {"BAND", "8"},
                 {"GROUP_SIZE", "128"},
                 {"THREAD_ROOM", "1024"},
                 {"SHARERS", "16"},
                 {"TEAMS", "16"},
                 {"STEPS_AT_ONCE", "8"},
                 {"WRITES_ELEMENTS", "1"},
                 {"PEELED", "1"}});
  for (const char* flag :
       {"HAS_GRADIENT", "HAS_ROW_GRADIENT", "HAS_WEIGHT", "HAS_BIAS",
        "HAS_LABELS", "HAS_MEASURED", "LEAVES_PARTS", "SUMS_WEIGHT",
        "SUMS_BIAS", "REPORTS_LABELS", "IS_FULL", "WHOLE_PACKS", "DESCENDS",
        "STAGES_WEIGHTS", "KEEPS_WORDS", "PREFETCHES", "STAGE_WHOLE"}) {
    macros.emplace(flag, "0");
  }
  return {.include_dirs = {"kernels"}, .defines = std::move(macros)};
}

// With no GPU, this is what shows that each kernel compiles for one.
TEST_P(Kernels, SlowEachCompilesOnItsOwn) {
  const std::string rows = "#include \"rows.metal\"\n";
  const std::string columns = "#include \"columns.metal\"\n";
  const std::vector<std::pair<std::string, Macros>> cases = {
      {rows,
       {{"OPERATION", "LayerNormGradient"},
        {"STAGE_WHOLE", "1"},
        {"HAS_GRADIENT", "1"},
        {"HAS_WEIGHT", "1"},
        {"SUMS_WEIGHT", "1"},
        {"SUMS_BIAS", "1"},
        {"DESCENDS", "1"},
        {"STAGES_WEIGHTS", "1"},
        {"KEEPS_WORDS", "1"},
        {"LANES", "128"}}},
      {rows,
       {{"OPERATION", "LogSumExpGradient"},
        {"STAGE_STREAM", "1"},
        {"HAS_ROW_GRADIENT", "1"},
        {"HAS_LABELS", "1"}}},
      {rows,
       {{"OPERATION", "Product"},
        {"STAGE_MEASURE", "1"},
        {"WRITES_ELEMENTS", "0"},
        {"ELEMENT", "half"}}},
      {rows,
       {{"OPERATION", "LayerNorm"},
        {"STAGE_MERGE", "1"},
        {"HAS_MEASURED", "1"},
        {"LEAVES_PARTS", "1"}}},
      {columns, {{"OPERATION", "Maximum"}, {"IS_FIRST_LEVEL", "1"}}}};
  for (const auto& [text, macros] : cases) {
    will_compile(text, options_with(macros));
  }
  for (const auto& [text, macros] : cases) {
    const Library library = compile(text, options_with(macros));
    ASSERT_EQ(library.names().size(), 1);
    EXPECT_GE(library.kernel(library.names()[0]).max_group_size(), 128);
  }
}

}  // namespace
}  // namespace metalloid::test
