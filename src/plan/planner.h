#pragma once

#include "metalloid/limits.h"
#include "metalloid/plan.h"
#include "plan/kernel_facts.h"

namespace metalloid::planner {

/// The rules of a launch (docs/launches.md), as pure functions. Each refusal is
/// a LaunchError. Nothing here allocates, unless it throws or is given
/// threadgroup memory.
class Planner {
 public:
  /// Both must outlive the planner, and no limit on a size may be 0.
  Planner(const KernelFacts& kernel, const Limits& limits)
      : kernel_(kernel), limits_(limits) {}

  Plan plan(Threads grid, const PlanOptions& options = {}) const;
  Plan plan(Threads grid, AnyGroupSize, const PlanOptions& options = {}) const;
  Plan plan(Threads grid, GroupSize size,
            const PlanOptions& options = {}) const;
  Plan plan(Groups grid, GroupSize size, const PlanOptions& options = {}) const;

  /// Refuses a plan that this kernel cannot run, whoever made it.
  void check(const Plan& plan) const;

  uint64_t max_group_size() const;

 private:
  Plan build(const Size3& threads, const Size3& group_size,
             const PlanOptions& options) const;
  uint64_t preferred_size() const;
  Size3 choose_block_size(const Size3& threads, Size3 group_size) const;
  uint64_t most_blocks_per_slice(const Plan& plan, size_t axis) const;
  bool is_consistent(const Plan& plan, size_t axis) const;

  const KernelFacts& kernel_;
  const Limits& limits_;
};

}  // namespace metalloid::planner
