#include <sstream>

#include "support/fixture.h"

namespace metalloid::test {
namespace {

using MatrixKernels = DeviceTest;
INSTANTIATE_TEST_SUITE_P(, MatrixKernels, testing::Values("cuda"),
                         [](const auto& instance) { return instance.param; });

CompileOptions options_with(const std::string& macros) {
  CompileOptions options = {.include_dirs = {"kernels"}};
  std::istringstream words(macros);
  for (std::string name, value;
       std::getline(words >> std::ws, name, '=') && words >> value;) {
    options.defines[name] = value;
  }
  return options;
}

// With no GPU, this is what shows that each kernel compiles for one.
TEST_P(MatrixKernels, SlowEachCompilesOnItsOwn) {
  const std::string attention =
      "ELEMENT=half MASK=float HAS_MASK=1 MAY_HIDE=1 DIM=24 VALUE_DIM=16 "
      "PACK=8 ";
  const std::map<std::string, std::string> cases = {
      {"add_parts", "RESULT=bfloat"},
      {"matmul_threads",
       "ELEMENT=half RESULT=float TILE_ROWS=1 TILE_COLUMNS=1"},
      {"matmul_tiles",
       "ELEMENT=float RESULT=float TILE_ROWS=32 TILE_COLUMNS=32 TILE_DEPTH=16 "
       "SIMD_ROWS=2 SIMD_COLUMNS=2 A_IS_TRANSPOSED=1 B_IS_TRANSPOSED=0 "
       "A_PACK=4 B_PACK=1"},
      {"attention_merge", "ELEMENT=bfloat"},
      {"attention_rows",
       attention + "WIDTH=32 LANES=4 ROWS=2 HAS_PARTS=0 ONLY_MENDS=1"},
      {"attention_tiles", attention + "SIMD_GROUPS=4 SIMD_QUERIES=8 KEYS=16"}};
  const auto text_of = [](const std::string& name) {
    return "#include \"" + name + ".metal\"\n";
  };
  for (const auto& [name, macros] : cases) {
    will_compile(text_of(name), options_with(macros));
  }
  for (const auto& [name, macros] : cases) {
    const Library library = compile(text_of(name), options_with(macros));
    ASSERT_EQ(library.names().size(), 1);
    EXPECT_GE(library.kernel(library.names()[0]).max_group_size(), 32);
  }
}

}  // namespace
}  // namespace metalloid::test
