// For an entry point that another framework launches. That passes only 32-bit
// scalars, and makes one dispatch however large the grid is.
#pragma once

namespace __rt {

struct Scalars {
  struct Axis {
    int threads_low, threads_high, blocks_low, blocks_high, block_size;

    u64 threads() const {
      return u64(u32(threads_high)) << 32 | u32(threads_low);
    }
    u64 blocks() const { return u64(u32(blocks_high)) << 32 | u32(blocks_low); }
  };
  Axis x, y, z;
};

// A folded dispatch is a box of any shape, whose blocks are numbered in a row.
// Each then poses as a slice of its own. This is false for a surplus block.
template <bool is_folded>
inline bool read_geometry(const Scalars& given, Geometry& geometry) {
  const Triple blocks = {given.x.blocks(), given.y.blocks(), given.z.blocks()};
  geometry = {{given.x.threads(), given.y.threads(), given.z.threads()},
              blocks,
              {0, 0, 0},
              {u32(given.x.block_size), u32(given.y.block_size),
               u32(given.z.block_size)}};
  if (!is_folded) {
    return true;
  }
  const u64 number =
      blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * u64(blockIdx.z));
  const u64 row = number / blocks.x;
  const u64 plane = row / blocks.y;
  geometry.first_block = {number - row * blocks.x - blockIdx.x,
                          row - plane * blocks.y - blockIdx.y,
                          plane - blockIdx.z};
  return plane < blocks.z;
}

}  // namespace __rt
