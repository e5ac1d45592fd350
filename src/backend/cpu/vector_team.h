#pragma once

#include <array>
#include <cstdint>

#include "backend/cpu/stacks.h"
#include "prelude/cpu/lane.h"

namespace metalloid::backend::cpu {

/// Runs the groups of a vectorised kernel that has barriers, one after the
/// other. Each SIMD group has a stack, and so keeps its own values. At a
/// barrier it passes straight to the next, and the last opens the barrier.
class VectorTeam : private __rt::Team {
 public:
  static VectorTeam& of_this_thread();

  void run(const __rt::Work& groups, __rt::FiberMain main,
           uint64_t stack_bytes);

 private:
  static constexpr uint32_t max_simd_groups = 32;

  VectorTeam();
  void run_group();
  void link();

  /// A Lane stands for the first of each SIMD group.
  std::array<__rt::Lane, max_simd_groups + __rt::lookahead> lanes_{};
  std::array<__rt::Lane, 1 + __rt::lookahead> home_{};

  /// The SIMD groups that have not ended, and those that `next` strings
  /// together.
  uint32_t unended_ = 0;
  uint32_t linked_ = 0;
  __rt::SmallTriple numbered_size_{};
  Stacks stacks_;
};

}  // namespace metalloid::backend::cpu
