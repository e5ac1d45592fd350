#pragma once

#include <cstdint>

#include "compiler/entry.h"

namespace metalloid::msl {

/// Whether the CPU runs each of its threads as a fiber.
inline bool needs_fibers(const EntryTraits& traits) {
  return traits.barriers || traits.simd_operations ||
         traits.simdgroup_matrices || traits.spins;
}

/// Whether a unit of its work on the CPU is a group. If not, it is a thread.
inline bool runs_by_group(const EntryTraits& traits) {
  return needs_fibers(traits) || traits.sees_groups();
}

/// A binary for the CPU is this, followed by a shared library.
struct CpuHeader {
  /// The sum of its functions' frames, and any room for recursion.
  uint64_t stack_bytes = 0;

  /// Of its threadgroup variables, with their padding.
  uint64_t variable_bytes = 0;
};

/// What the library exports: a `__rt::FiberMain` if the kernel needs fibers,
/// and otherwise a `void(const __rt::Work&)`.
inline constexpr const char* cpu_entry_symbol = "metalloid_run";

}  // namespace metalloid::msl
