#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "metalloid/grid.h"

namespace metalloid {

struct PlanOptions {
  /// Bytes for each `[[threadgroup(index)]]` parameter, by index.
  std::map<uint32_t, uint64_t> threadgroup_memory;

  /// Confirms that fewer threads than one group really are meant.
  bool partial_group = false;
};

/// One dispatch: a box of blocks.
struct Slice {
  Size3 first_block{0, 0, 0};
  Size3 blocks;
  Size3 threads;
};

/// How a launch will run. Made by Kernel::plan, and good for any number of
/// launches of that kernel. Kernel::launch refuses one that was edited into
/// something the kernel cannot run.
struct Plan {
  Size3 threads;
  Size3 groups;
  Size3 group_size;
  uint64_t total_threads = 0;

  /// The threads that the device schedules together. It is the group size,
  /// except that tiny groups are packed where the kernel cannot tell.
  Size3 block_size;

  /// The blocks in the grid, and in each slice but the last on an axis.
  Size3 blocks;
  Size3 blocks_per_slice;

  std::map<uint32_t, uint64_t> threadgroup_memory;

  /// On the CPU, which way the kernel runs and why. It is worded for people.
  std::string method;

  /// 0 for an empty grid, 1 for a launch that fits.
  uint64_t slice_count() const;
  Slice slice(uint64_t index) const;
};

/// The plan in a few lines, for people.
std::string to_string(const Plan& plan);

}  // namespace metalloid
