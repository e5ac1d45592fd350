#include "stdlib/evaluate.h"

// tests/python/textures has the textures that a launch is given.
namespace metalloid::test {
namespace {

const std::string of_null_texture = counted(R"(
  const texture2d<uint> nothing;
  *out++ = is_null_texture(nothing);
  *out++ = nothing.get_width();
  *out++ = nothing.read(uint2(in[0])).x;
  *out++ = nothing.sample(sampler(address::repeat), float2(in[0])).x;
)");

using Textures = StdlibTest;
METALLOID_ON_EVERY_DEVICE(Textures);

TEST_P(Textures, ANullOneHasNoTexels) {
  std::vector<uint32_t> expected(32 * 4);
  for (size_t thread = 0; thread < 32; ++thread) {
    expected[4 * thread] = 1;
  }
  EXPECT_EQ(evaluate("uint", of_null_texture, std::vector<uint32_t>(32), 4, 1),
            expected);
}

}  // namespace
}  // namespace metalloid::test
