#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "metalloid/grid.h"

namespace metalloid {

/// What one dispatch may hold. A device's own limits can be lowered, so that a
/// small launch here behaves as a large one does elsewhere.
struct Limits {
  static constexpr uint64_t none = std::numeric_limits<uint64_t>::max();

  /// Where the figures came from, as errors name it: "Metal", "cuda:0".
  std::string origin = "the given limits";

  /// Past these two, a launch is cut into slices.
  Size3 max_groups_per_axis{none, none, none};
  Size3 max_threads_per_axis{none, none, none};

  /// Past these, it is an error.
  uint64_t max_group_size = 1024;
  uint64_t max_threadgroup_memory_bytes = none;
  uint64_t max_buffer_bytes = none;

  /// The part of threadgroup memory that the kernel itself declares.
  uint64_t max_static_threadgroup_memory_bytes = none;
  uint64_t max_buffers = none;
  bool has_double = true;

  static Limits metal();
  static Limits cuda();
  static Limits hip();
};

}  // namespace metalloid
