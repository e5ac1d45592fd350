// From CUDA's registers to a thread's place in the whole launch.
#pragma once

#include "lanes.h"

namespace __rt::cuda {

struct Registers {
  SmallTriple thread, block_size, block, blocks;
};

// The threads that a group has on one axis.
template <class Index>
inline u32 size_at(Index origin, u32 full_size, Index threads) {
  return threads - origin < full_size ? u32(threads - origin) : full_size;
}

// CUDA has no partial blocks, so this is false for a surplus thread. With
// `computes_numbering` the block is flat, and its threads are numbered over the
// group's reduced size. `Index` holds every position, those of surplus threads
// too.
template <class Index>
inline bool locate(const Facts& facts, const Registers& registers,
                   const Geometry& geometry, Place& place) {
  struct Indices {
    Index x, y, z;
  };
  const u32 edge_axes = facts.edge_axes;
  const Triple first = facts.is_sliced ? geometry.first_block : Triple{0, 0, 0};
  const Indices threads = {Index(geometry.threads.x), Index(geometry.threads.y),
                           Index(geometry.threads.z)};
  const Indices group = {Index(first.x) + registers.block.x,
                         Index(first.y) + registers.block.y,
                         Index(first.z) + registers.block.z};
  const SmallTriple full =
      facts.group_x != 0
          ? SmallTriple{facts.group_x, facts.group_y, facts.group_z}
      : facts.computes_numbering ? geometry.block_size
                                 : registers.block_size;
  const Indices origin = {group.x * full.x, group.y * full.y, group.z * full.z};
  const SmallTriple size = {
      edge_axes > 0 ? size_at(origin.x, full.x, threads.x) : full.x,
      edge_axes > 1 ? size_at(origin.y, full.y, threads.y) : full.y,
      edge_axes > 2 ? size_at(origin.z, full.z, threads.z) : full.z};

  SmallTriple local = registers.thread;
  u32 index = local.x + full.x * (local.y + full.y * local.z);
  if (facts.computes_numbering) {
    index = msl_lane(facts, registers.thread.x);
    const u32 row = index / size.x;
    local = {index % size.x, row % size.y, row / size.y};
  }
  const Indices position = {origin.x + local.x, origin.y + local.y,
                            origin.z + local.z};
  place = {{position.x, position.y, position.z},
           geometry.threads,
           {group.x, group.y, group.z},
           geometry.groups,
           {local.x, local.y, local.z},
           {size.x, size.y, size.z},
           {full.x, full.y, full.z},
           index};

  if (facts.computes_numbering) {
    return edge_axes == 0 || local.z < size.z;
  }
  return (edge_axes < 1 || position.x < threads.x) &&
         (edge_axes < 2 || position.y < threads.y) &&
         (edge_axes < 3 || position.z < threads.z);
}

// An exported entry point makes one dispatch however large the grid is. If the
// variant `is_sliced`, that is folded: a box of any shape, whose blocks are
// numbered in a row, and each of which poses as a slice of its own. This is
// false for a surplus block.
inline bool read_geometry(const Facts& facts, const Registers& registers,
                          const Scalars& given, Geometry& geometry) {
  const auto threads_of = [](const Scalars::Axis& axis) {
    return u64(axis.threads_high) << 32 | axis.threads_low;
  };
  const auto blocks_of = [](const Scalars::Axis& axis) {
    return u64(axis.blocks_high) << 32 | axis.blocks_low;
  };
  const Triple blocks = {blocks_of(given.x), blocks_of(given.y),
                         blocks_of(given.z)};
  geometry = {{threads_of(given.x), threads_of(given.y), threads_of(given.z)},
              blocks,
              {0, 0, 0},
              {given.x.block_size, given.y.block_size, given.z.block_size}};
  if (!facts.is_sliced) {
    return true;
  }
  const SmallTriple& block = registers.block;
  const u64 number =
      block.x +
      registers.blocks.x * (block.y + registers.blocks.y * u64(block.z));
  const u64 row = number / blocks.x;
  const u64 plane = row / blocks.y;
  geometry.first_block = {number - row * blocks.x - block.x,
                          row - plane * blocks.y - block.y, plane - block.z};
  return plane < blocks.z;
}

}  // namespace __rt::cuda
