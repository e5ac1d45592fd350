#include <algorithm>

#include "base/format.h"
#include "base/numerals.h"
#include "runtime/rules/misfits.h"

namespace metalloid::detail {
namespace {

using msl::BuiltIn;

constexpr uint64_t simd_threads = 32;
constexpr uint64_t quad_threads = 4;

bool is_read(const msl::EntryParameter& parameter) {
  return parameter.built_in && parameter.is_used && parameter.type.is_enabled;
}

/// The position built-in with the most axes, or null.
const msl::EntryParameter* widest_position(const msl::Entry& entry) {
  const msl::EntryParameter* widest = nullptr;
  for (const msl::EntryParameter& parameter : entry.parameters) {
    const bool is_position =
        parameter.built_in == BuiltIn::thread_position_in_grid ||
        parameter.built_in == BuiltIn::threadgroup_position_in_grid ||
        parameter.built_in == BuiltIn::thread_position_in_threadgroup;
    if (is_position && is_read(parameter) &&
        (widest == nullptr ||
         parameter.type.components > widest->type.components)) {
      widest = &parameter;
    }
  }
  return widest;
}

/// Whether a built-in differs among `count` threads whose indices in their
/// group are `step` apart.
bool tells_apart(BuiltIn built_in, uint64_t step, uint64_t count) {
  switch (built_in) {
    case BuiltIn::thread_index_in_threadgroup:
      return true;
    case BuiltIn::thread_index_in_simdgroup:
      return step % simd_threads != 0;
    case BuiltIn::thread_index_in_quadgroup:
      return step % quad_threads != 0;
    case BuiltIn::simdgroup_index_in_threadgroup:
      return step * count > simd_threads;
    case BuiltIn::quadgroup_index_in_threadgroup:
      return step * count > quad_threads;
    default:
      return false;
  }
}

/// For an axis that no position built-in has. Indices within a group say
/// nothing of which group it is.
bool is_seen_otherwise(const msl::Entry& entry, const Plan& plan, size_t axis) {
  if (plan.groups[axis] > 1) {
    return false;
  }
  uint64_t step = 1;
  for (size_t lower = 0; lower < axis; ++lower) {
    step *= std::min(plan.group_size[lower], plan.threads[lower]);
  }
  const uint64_t count = plan.threads[axis];
  return (entry.traits.simd_operations &&
          tells_apart(BuiltIn::thread_index_in_simdgroup, step, count)) ||
         std::ranges::any_of(entry.parameters, [&](const auto& parameter) {
           return is_read(parameter) &&
                  tells_apart(*parameter.built_in, step, count);
         });
}

}  // namespace

std::optional<Misfit> grid_misfit(const msl::Entry& entry, const Plan& plan) {
  if ((plan.threads.y == 1 && plan.threads.z == 1) || entry.traits.atomics ||
      plan.total_threads == 0) {
    return std::nullopt;
  }
  const msl::EntryParameter* position = widest_position(entry);
  const size_t axes = position != nullptr ? position->type.components : 3;
  for (size_t axis = axes; axis < 3; ++axis) {
    if (plan.threads[axis] > 1 && !is_seen_otherwise(entry, plan, axis)) {
      return Misfit{
          .text = formatted(
              "The grid {} has {} on axis {}, but '{}' cannot tell them apart: "
              "'{}' [[{}]] has {}. They would all do the same work. Give the "
              "grid on {}, as in {}, or declare the built-in as a uint{}.",
              to_string(plan.threads), count_of(plan.threads[axis], "thread"),
              "xyz"[axis], entry.name, position->declaration,
              msl::name_of(*position->built_in),
              axes == 1 ? "one axis" : "two axes",
              axes == 1 ? "one axis" : "two axes",
              axes == 1 ? formatted("{} threads", plan.total_threads)
                        : formatted("({}, {})", plan.threads.x,
                                    plan.threads.y * plan.threads.z),
              plan.threads.z > 1 ? 3 : 2),
          .value = axis + 1,
          .limit = axes};
    }
  }
  return std::nullopt;
}

}  // namespace metalloid::detail
