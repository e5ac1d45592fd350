// Arrays in a struct that are read as a wider type than the struct is aligned
// for.
#include "support/fixture.h"

namespace metalloid::test {
namespace {

constexpr std::string_view blocks = R"(
  struct Block { ushort scale; uchar bits[4]; };
  struct View { device Block* blocks; };
  kernel void k(device Block* blocks, device uint* out,
                uint i [[thread_position_in_grid]]) {
    device Block* block = blocks + i;
    const View view = {blocks};
    const uint bits = *((device const uint*)block->bits);
    out[i] = 2 * *(device const uint*)view.blocks[i].bits - bits;
    *(device uint*)(*block).bits += (*(device Block*)view.blocks).scale;
  })";

class MemberCasts : public DeviceTest {};
METALLOID_ON_EVERY_DEVICE(MemberCasts);

TEST_P(MemberCasts, WorkAtEveryAddress) {
  const Kernel kernel = compile(blocks).kernel("k");
  const Array data =
      upload(std::vector<uint16_t>{7, 0xffff, 2, 0, 3, 4, 0, 5, 6});
  const Array out = poisoned<uint32_t>(3);
  kernel.launch(kernel.plan(Threads{3}), {data, out});
  EXPECT_TRUE(all_equal(out, std::vector<uint32_t>{0x2ffff, 0x40003, 0x60005}));
  EXPECT_TRUE(
      all_equal(data, std::vector<uint16_t>{7, 6, 3, 0, 10, 4, 0, 12, 6}));
}

}  // namespace
}  // namespace metalloid::test
