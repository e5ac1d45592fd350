#include "metalloid/kernel.h"

#include <algorithm>
#include <optional>

#include "base/format.h"
#include "metalloid/detail/writes.h"
#include "runtime/argument_checks.h"
#include "runtime/bound_arguments.h"
#include "runtime/kernel_check.h"
#include "runtime/kernel_state.h"
#include "runtime/repeatable.h"
#include "runtime/rules/misfits.h"

namespace metalloid {
namespace {

void launch_on(detail::KernelState& kernel, const Plan& plan,
               std::span<const Argument> arguments, backend::Queue& queue) {
  kernel.planner().check(plan);
  const detail::BoundArguments bound(kernel, plan, arguments);
  detail::ArgumentCheck::reachable(kernel, "launch");
  detail::refuse_misfits(kernel, plan, arguments);
  if (plan.total_threads == 0) {
    return;
  }
  const auto queue_it = [&] {
    const backend::Launch launch = bound.launch();
    const backend::Function& function = kernel.function_for(launch);
    detail::note_launch(function, launch);
    function.launch(launch, queue);
  };
  if (checks_every_launch()) {
    detail::check_and_launch(kernel, plan, arguments, queue, queue_it);
  } else {
    queue_it();
  }
}

/// Nothing if no size is tuned for such a grid, or if it does not suit this
/// one.
std::optional<Plan> tuned_plan(const detail::KernelState& kernel, Threads grid,
                               const PlanOptions& options) {
  std::optional<Size3> size = kernel.tuned_sizes.find(grid);
  if (!size) {
    return std::nullopt;
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    (*size)[axis] = std::min((*size)[axis], std::max<uint64_t>(grid[axis], 1));
  }
  try {
    return kernel.planner().plan(grid, GroupSize(*size), options);
  } catch (const LaunchError&) {
    return std::nullopt;
  }
}

}  // namespace

const std::string& Kernel::name() const { return state_->facts.name; }

Device Kernel::device() const {
  return detail::Access::handle<Device>(state_->device);
}

const std::vector<Parameter>& Kernel::parameters() const {
  return state_->parameters;
}

uint64_t Kernel::max_group_size() const {
  return state_->planner().max_group_size();
}

uint64_t Kernel::static_threadgroup_memory_bytes() const {
  return state_->facts.static_memory_bytes;
}

bool Kernel::needs_group_size() const {
  return state_->facts.sees_groups() && !state_->facts.required_group_size;
}

Plan Kernel::plan(Threads grid, const PlanOptions& options) const {
  return needs_group_size() ? state_->planner().plan(grid, options)
                            : plan(grid, any_group_size, options);
}

Plan Kernel::plan(Threads grid, AnyGroupSize any,
                  const PlanOptions& options) const {
  std::optional<Plan> tuned = tuned_plan(*state_, grid, options);
  return tuned ? std::move(*tuned) : state_->planner().plan(grid, any, options);
}

Plan Kernel::plan(Threads grid, GroupSize size,
                  const PlanOptions& options) const {
  return state_->planner().plan(grid, size, options);
}

Plan Kernel::plan(Groups grid, GroupSize size,
                  const PlanOptions& options) const {
  return state_->planner().plan(grid, size, options);
}

void Kernel::launch(const Plan& plan,
                    std::span<const Argument> arguments) const {
  launch_on(*state_, plan, arguments, *state_->device->default_queue);
}

void Kernel::launch(const Plan& plan, std::span<const Argument> arguments,
                    const Stream& stream) const {
  launch_on(*state_, plan, arguments,
            detail::queue_of(stream, *state_->device, "launch", "the kernel"));
}

bool detail::may_write(const Kernel& kernel, size_t parameter) {
  return Access::state(kernel)->may_write(parameter);
}

}  // namespace metalloid
