#include "plan/planner.h"

#include <algorithm>

#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/error.h"
#include "plan/checks.h"
#include "plan/group_size.h"

namespace metalloid::planner {
namespace {

uint64_t count_blocks(uint64_t threads, uint64_t size) {
  return size == 1 ? threads : divide_rounding_up(threads, size);
}

}  // namespace

Plan Planner::plan(Threads grid, const PlanOptions& options) const {
  if (kernel_.sees_groups() && !kernel_.required_group_size) {
    throw LaunchError(
        formatted("[plan] '{}' needs a group size, because {}. Give one, or "
                  "any_group_size (\"auto\") if it is right with every size.",
                  kernel_.name, kernel_.group_dependence));
  }
  return plan(grid, any_group_size, options);
}

Plan Planner::plan(Threads grid, AnyGroupSize /*unused*/,
                   const PlanOptions& options) const {
  if (kernel_.required_group_size) {
    return plan(grid, GroupSize(*kernel_.required_group_size), options);
  }
  return build(grid, automatic_group_size(kernel_, limits_, grid), options);
}

Plan Planner::plan(Threads grid, GroupSize size,
                   const PlanOptions& options) const {
  check_group_size(kernel_, limits_, size);
  if (!options.partial_group) {
    check_fills_a_group(kernel_, grid, size);
  }
  return build(grid, size, options);
}

Plan Planner::plan(Groups grid, GroupSize size,
                   const PlanOptions& options) const {
  check_group_size(kernel_, limits_, size);
  return build(checked_threads(kernel_, grid, size), size, options);
}

void Planner::check(const Plan& plan) const {
  check_group_size(kernel_, limits_, plan.group_size);
  const bool may_use_blocks =
      plan.block_size == plan.group_size ||
      (!kernel_.sees_groups() && !kernel_.required_group_size &&
       volume_of(plan.block_size) != 0 &&
       volume_of(plan.block_size) <= max_group_size());
  if (!may_use_blocks ||
      plan.total_threads != checked_total(kernel_, plan.threads) ||
      !is_consistent(plan, 0) || !is_consistent(plan, 1) ||
      !is_consistent(plan, 2)) {
    throw LaunchError(formatted(
        "[launch] The plan does not suit '{}' under the limits of {}: it was "
        "edited, or made for another kernel or device. Make a new one with "
        "this kernel's plan().",
        kernel_.name, limits_.origin));
  }
  check_built_ins(kernel_, plan);
  check_memory(kernel_, limits_, plan);
  check_features(kernel_, limits_);
}

uint64_t Planner::max_group_size() const {
  return std::min(kernel_.max_group_size, limits_.max_group_size);
}

Plan Planner::build(const Size3& threads, const Size3& group_size,
                    const PlanOptions& options) const {
  Plan plan = {.threads = threads,
               .group_size = group_size,
               .total_threads = checked_total(kernel_, threads),
               .block_size = choose_block_size(threads, group_size),
               .method = kernel_.method};
  for (size_t axis = 0; axis < 3; ++axis) {
    plan.groups[axis] = count_blocks(threads[axis], group_size[axis]);
    plan.blocks[axis] = count_blocks(threads[axis], plan.block_size[axis]);
    plan.blocks_per_slice[axis] = most_blocks_per_slice(plan, axis);
  }
  for (const HostSizedMemory& memory : kernel_.host_sized_memory) {
    if (!memory.needs_size && memory.min_bytes != 0) {
      plan.threadgroup_memory[memory.index] =
          round_up(memory.min_bytes, memory_step_bytes);
    }
  }
  for (const auto& [index, bytes] : options.threadgroup_memory) {
    plan.threadgroup_memory[index] = round_up(bytes, memory_step_bytes);
  }
  check_built_ins(kernel_, plan);
  check_memory(kernel_, limits_, plan);
  check_features(kernel_, limits_);
  return plan;
}

uint64_t Planner::preferred_size() const {
  return std::min(kernel_.preferred_group_size, max_group_size());
}

Size3 Planner::choose_block_size(const Size3& threads, Size3 group_size) const {
  if (!kernel_.gains_from_packing || kernel_.sees_groups() ||
      kernel_.required_group_size ||
      volume_of(group_size) >= smallest_efficient_group) {
    return group_size;
  }
  Size3 block = group_size;
  for (size_t axis = 0; axis < 3; ++axis) {
    const uint64_t longest =
        std::min(limits_.max_threads_per_axis[axis],
                 axis == 2 ? preferred_depth : Limits::none);
    const uint64_t groups = std::min({preferred_size() / volume_of(block),
                                      count_blocks(threads[axis], block[axis]),
                                      longest / block[axis]});
    block[axis] *= std::max<uint64_t>(groups, 1);
  }
  return block;
}

uint64_t Planner::most_blocks_per_slice(const Plan& plan, size_t axis) const {
  const uint64_t blocks =
      std::min(plan.blocks[axis], limits_.max_groups_per_axis[axis]);
  const uint64_t limit = limits_.max_threads_per_axis[axis];
  if (plan.threads[axis] <= limit || plan.total_threads == 0) {
    return blocks;
  }
  const uint64_t size = plan.block_size[axis];
  if (size > limit) {
    throw LaunchError(
        formatted("[plan] A group of '{}' has {} on axis {}, but one dispatch "
                  "can have at most {} there (the limit of {}), and a group is "
                  "never split. Use a smaller group.",
                  kernel_.name, count_of(size, "thread"), "xyz"[axis],
                  with_commas(limit), limits_.origin),
        size, limit);
  }
  return std::min(blocks, limit / size);
}

bool Planner::is_consistent(const Plan& plan, size_t axis) const {
  const uint64_t threads = plan.threads[axis];
  const uint64_t per_slice = plan.blocks_per_slice[axis];
  return plan.groups[axis] == count_blocks(threads, plan.group_size[axis]) &&
         plan.blocks[axis] == count_blocks(threads, plan.block_size[axis]) &&
         (per_slice != 0 || threads == 0) &&
         per_slice <= most_blocks_per_slice(plan, axis);
}

}  // namespace metalloid::planner
