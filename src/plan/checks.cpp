#include "plan/checks.h"

#include <algorithm>

#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/error.h"

namespace metalloid::planner {
namespace {

uint64_t largest_value(NarrowBuiltIn::Quantity quantity, const Plan& plan,
                       size_t axis) {
  using Quantity = NarrowBuiltIn::Quantity;
  switch (quantity) {
    case Quantity::thread_position:
      return plan.threads[axis] - 1;
    case Quantity::thread_count:
      return plan.threads[axis];
    case Quantity::group_position:
      return plan.groups[axis] - 1;
    case Quantity::group_count:
      return plan.groups[axis];
    case Quantity::position_in_group:
      return plan.group_size[axis] - 1;
    case Quantity::group_size:
      return plan.group_size[axis];
    case Quantity::index_in_group:
      break;
  }
  return volume_of(plan.group_size) - 1;
}

[[noreturn]] void throw_too_many_threads(const KernelFacts& kernel,
                                         const std::string& grid) {
  throw LaunchError(
      formatted("[plan] A grid of {} for '{}' has more than 2^64 - 1 threads. "
                "Use a smaller grid.",
                grid, kernel.name),
      Limits::none, Limits::none);
}

void check_memory_is_given(const KernelFacts& kernel, const Plan& plan) {
  for (const HostSizedMemory& memory : kernel.host_sized_memory) {
    const auto given = plan.threadgroup_memory.find(memory.index);
    const bool is_given = given != plan.threadgroup_memory.end();
    if (!is_given && memory.needs_size) {
      throw LaunchError(
          formatted("[plan] '{}' of '{}' has no size. Give its bytes in "
                    "threadgroup_memory, at index {}.",
                    memory.declaration, kernel.name, memory.index));
    }
    const uint64_t bytes = is_given ? given->second : 0;
    if (bytes < memory.min_bytes) {
      throw LaunchError(
          formatted("[plan] '{}' of '{}' needs at least {}, but has {}. Give "
                    "more in threadgroup_memory, at index {}.",
                    memory.declaration, kernel.name,
                    count_of(memory.min_bytes, "byte"), with_commas(bytes),
                    memory.index),
          bytes, memory.min_bytes);
    }
  }
}

}  // namespace

void check_group_size(const KernelFacts& kernel, const Limits& limits,
                      const Size3& size) {
  const uint64_t volume = volume_of(size);
  if (volume == 0) {
    throw LaunchError(
        formatted("[plan] The group size {} for '{}' has no threads. Give at "
                  "least 1 on each axis.",
                  to_string(size), kernel.name));
  }
  if (const Size3 required = kernel.required_group_size.value_or(size);
      size != required) {
    throw LaunchError(
        formatted("[plan] The group size is {}, but '{}' declares "
                  "[[required_threads_per_threadgroup{}]]. Give that size, or "
                  "leave it out for a grid of threads.",
                  to_string(size), kernel.name, to_string(required)),
        volume, volume_of(required));
  }
  const uint64_t limit = std::min(kernel.max_group_size, limits.max_group_size);
  if (volume > limit) {
    throw LaunchError(
        formatted("[plan] The group size {} has {}, but '{}' can have at most "
                  "{} (the limit of {}). Use a smaller group.",
                  to_string(size), count_of(volume, "thread"), kernel.name,
                  with_commas(limit),
                  limit < limits.max_group_size ? "the kernel" : limits.origin),
        volume, limit);
  }
}

void check_fills_a_group(const KernelFacts& kernel, const Size3& threads,
                         const Size3& group_size) {
  if (!kernel.works_by_group || volume_of(threads) == 0) {
    return;
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    const uint64_t count = threads[axis];
    if (count < group_size[axis]) {
      throw LaunchError(
          formatted("[plan] '{}' works by groups, but the grid is smaller than "
                    "one group of {} on axis {}: {}, or {} = {}? Give the grid "
                    "in groups, or set partial_group if threads are meant.",
                    kernel.name, with_commas(group_size[axis]), "xyz"[axis],
                    count_of(count, "thread"), count_of(count, "group"),
                    count_of(count* group_size[axis], "thread")),
          count, group_size[axis]);
    }
  }
}

void check_built_ins(const KernelFacts& kernel, const Plan& plan) {
  if (plan.total_threads == 0) {
    return;
  }
  for (const NarrowBuiltIn& built_in : kernel.narrow_built_ins) {
    for (size_t axis = 0; axis < built_in.axes; ++axis) {
      const uint64_t value = largest_value(built_in.quantity, plan, axis);
      if (value > built_in.max_value) {
        throw LaunchError(
            formatted("[plan] {} of '{}' would reach {} on axis {}, but its "
                      "type holds at most {}. Declare it as {}, or use a "
                      "smaller grid.",
                      built_in.description, kernel.name, with_commas(value),
                      "xyz"[axis], with_commas(built_in.max_value),
                      value > 0xffffffff ? "ulong" : "uint or ulong"),
            value, built_in.max_value);
      }
    }
  }
}

void check_features(const KernelFacts& kernel, const Limits& limits) {
  if (kernel.buffer_slots > limits.max_buffers) {
    throw LaunchError(
        formatted("[plan] '{}' needs {}, but the limit of {} is {}. Put the "
                  "small arguments in one struct.",
                  kernel.name, count_of(kernel.buffer_slots, "buffer slot"),
                  limits.origin, limits.max_buffers),
        kernel.buffer_slots, limits.max_buffers);
  }
  const uint64_t limit = limits.max_static_threadgroup_memory_bytes;
  if (kernel.static_memory_bytes > limit) {
    throw LaunchError(
        formatted(
            "[plan] '{}' declares {} of threadgroup memory, but the limit of "
            "{} is {}. Pass large arrays as [[threadgroup]] parameters.",
            kernel.name, count_of(kernel.static_memory_bytes, "byte"),
            limits.origin, with_commas(limit)),
        kernel.static_memory_bytes, limit);
  }
  if (kernel.uses_double && !limits.has_double) {
    throw LaunchError(
        formatted("[plan] '{}' uses double, which {} does not have. Use float.",
                  kernel.name, limits.origin));
  }
}

void check_memory(const KernelFacts& kernel, const Limits& limits,
                  const Plan& plan) {
  check_memory_is_given(kernel, plan);
  uint64_t total = kernel.static_memory_bytes;
  for (const auto& given : plan.threadgroup_memory) {
    if (std::none_of(kernel.host_sized_memory.begin(),
                     kernel.host_sized_memory.end(),
                     [&](const HostSizedMemory& memory) {
                       return memory.index == given.first;
                     })) {
      throw LaunchError(
          formatted("[plan] '{}' has no [[threadgroup({})]] parameter. Remove "
                    "that index from threadgroup_memory.",
                    kernel.name, given.first));
    }
    total = saturating_add(total, round_up(given.second, memory_step_bytes));
  }
  const uint64_t limit = limits.max_threadgroup_memory_bytes;
  if (total > limit) {
    throw LaunchError(
        formatted("[plan] '{}' needs {} of threadgroup memory ({} declared in "
                  "the kernel), but the limit of {} is {}. Use smaller tiles, "
                  "or keep some of it in device memory.",
                  kernel.name, count_of(total, "byte"),
                  with_commas(kernel.static_memory_bytes), limits.origin,
                  with_commas(limit)),
        total, limit);
  }
}

uint64_t checked_total(const KernelFacts& kernel, const Size3& threads) {
  if (volume_of(threads) == 0) {
    return 0;
  }
  const auto plane = checked_multiply(threads.x, threads.y);
  const auto total = plane ? checked_multiply(*plane, threads.z) : std::nullopt;
  if (!total) {
    throw_too_many_threads(kernel, to_string(threads));
  }
  return *total;
}

Size3 checked_threads(const KernelFacts& kernel, const Size3& groups,
                      const Size3& group_size) {
  Size3 threads;
  for (size_t axis = 0; axis < 3; ++axis) {
    const auto count = checked_multiply(groups[axis], group_size[axis]);
    if (!count) {
      throw_too_many_threads(kernel,
                             formatted("{} groups of {}", to_string(groups),
                                       to_string(group_size)));
    }
    threads[axis] = *count;
  }
  return threads;
}

}  // namespace metalloid::planner
