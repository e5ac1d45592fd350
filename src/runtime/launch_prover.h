#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "backend/backend.h"

namespace metalloid::detail {

/// Holds a kernel's footprint against each launch's grid, lengths and values.
class LaunchProver {
 public:
  /// The entry must outlive it.
  LaunchProver(const msl::Entry& entry, Target target);

  /// The parameters that need no guard in any launch so far. A parameter that
  /// has once needed guards keeps them, so that a kernel has few variants.
  uint64_t proved() const { return provable_ & ~unproved_.load(); }

  /// Gives proved(), with this launch among them. One that is certain to
  /// overrun is a LaunchError.
  uint64_t prove(const backend::Launch& launch);

 private:
  uint64_t hash_of(const backend::Launch& launch) const;

  const msl::Entry& entry_;
  bool guards_reads_;
  uint64_t provable_;

  /// What the outcome depends on, apart from the grid.
  std::vector<uint32_t> parameters_;
  std::vector<const msl::Term*> arguments_;

  std::atomic<uint64_t> unproved_ = 0;

  /// Hashes of launches that have passed.
  std::array<std::atomic<uint64_t>, 32> passed_{};
};

}  // namespace metalloid::detail
