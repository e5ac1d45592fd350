#pragma once

#include <array>
#include <cstdint>

#include "compiler/entry.h"

namespace metalloid::msl {

/// Whether its threads wait for each other.
inline bool waits(const EntryTraits& traits) {
  return traits.barriers || traits.simd_operations || traits.simdgroup_matrices;
}

/// Whether each of its threads is a fiber, if it is not vectorised.
inline bool needs_fibers(const EntryTraits& traits) {
  return waits(traits) || traits.spins;
}

/// Whether a unit of its work on the CPU is a group. If not, it is a thread.
inline bool runs_by_group(const EntryTraits& traits) {
  return needs_fibers(traits) || traits.sees_groups();
}

/// Why a kernel is not vectorised.
enum class VectorObstacle : uint32_t {
  none,
  variant,
  spins,
  lone_threads,
  length,
  private_memory,
  recursion,
  jumps,
  barriers,
  values,
};

/// One that is there before any code is looked at.
inline VectorObstacle evident_obstacle(const Entry& entry) {
  return entry.traits.spins          ? VectorObstacle::spins
         : entry.max_group_size == 1 ? VectorObstacle::lone_threads
                                     : VectorObstacle::none;
}

/// A binary for the CPU is this, followed by a shared library.
struct CpuHeader {
  /// The sum of its functions' frames, and any room for recursion.
  uint64_t stack_bytes = 0;

  /// Of its threadgroup variables, with their padding.
  uint64_t variable_bytes = 0;

  /// The threads in a vector; 0 if there is an obstacle.
  uint32_t width = 0;
  VectorObstacle obstacle = VectorObstacle::none;

  /// Its threads, or its vectors, have stacks of their own.
  bool takes_turns = false;
  bool runs_by_group = false;

  /// Equal input gives equal bytes, so there is no padding.
  std::array<uint8_t, 6> unused{};
};

/// What the library exports: a `__rt::FiberMain` if the kernel takes turns,
/// and otherwise a `void(const __rt::Work&)`.
inline constexpr const char* cpu_entry_symbol = "metalloid_run";

}  // namespace metalloid::msl
