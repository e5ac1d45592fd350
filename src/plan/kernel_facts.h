#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "metalloid/grid.h"

namespace metalloid::planner {

/// A built-in whose declared type may be too narrow for a launch.
struct NarrowBuiltIn {
  enum class Quantity : uint8_t {
    thread_position,
    thread_count,
    group_position,
    group_count,
    position_in_group,
    group_size,
    index_in_group,
  };

  Quantity quantity = Quantity::thread_position;

  /// "'uint i' [[thread_position_in_grid]]".
  std::string description;

  /// The axes that it has components for.
  uint32_t axes = 1;
  uint64_t max_value = 0;
};

/// A `[[threadgroup(index)]]` parameter.
struct HostSizedMemory {
  uint32_t index = 0;
  std::string declaration;

  /// False where the kernel does not use it, or its type gives the size.
  bool needs_size = true;
  uint64_t min_bytes = 0;
};

/// All that planning needs to know of a compiled kernel.
struct KernelFacts {
  std::string name;

  /// For Plan::method.
  std::string method;

  /// The kernel's own limit, which may be below the device's.
  uint64_t max_group_size = 1024;

  /// The only size that its groups can have, if it declares one.
  std::optional<Size3> required_group_size;

  /// What an automatic group size aims for.
  uint64_t preferred_group_size = 256;

  /// How many multiprocessors a small grid should be spread over.
  uint64_t compute_units = 1;

  /// What lets it tell one group size from another, as in "it uses barriers".
  /// Empty if nothing does.
  std::string group_dependence;

  /// Whether it cooperates, and takes threadgroup_position_in_grid.
  bool works_by_group = false;

  /// Whether its device runs tiny groups badly.
  bool gains_from_packing = false;

  uint64_t static_memory_bytes = 0;
  std::vector<HostSizedMemory> host_sized_memory;
  std::vector<NarrowBuiltIn> narrow_built_ins;

  /// One more than its highest `[[buffer(index)]]`.
  uint64_t buffer_slots = 0;
  bool uses_double = false;

  bool sees_groups() const { return !group_dependence.empty(); }
};

}  // namespace metalloid::planner
