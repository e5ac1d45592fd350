#include "runtime/kernel_facts.h"

#include <algorithm>
#include <optional>

#include "base/format.h"
#include "base/numbers.h"
#include "compiler/resources.h"
#include "metalloid/error.h"

namespace metalloid::detail {
namespace {

using msl::BuiltIn;
using Quantity = planner::NarrowBuiltIn::Quantity;

/// Nothing for those that any integer type holds, or that another one bounds.
std::optional<Quantity> quantity_of(BuiltIn built_in) {
  switch (built_in) {
    case BuiltIn::thread_position_in_grid:
      return Quantity::thread_position;
    case BuiltIn::threads_per_grid:
    case BuiltIn::grid_size:
      return Quantity::thread_count;
    case BuiltIn::threadgroup_position_in_grid:
      return Quantity::group_position;
    case BuiltIn::threadgroups_per_grid:
      return Quantity::group_count;
    case BuiltIn::thread_position_in_threadgroup:
      return Quantity::position_in_group;
    case BuiltIn::threads_per_threadgroup:
    case BuiltIn::dispatch_threads_per_threadgroup:
      return Quantity::group_size;
    case BuiltIn::thread_index_in_threadgroup:
      return Quantity::index_in_group;
    default:
      return std::nullopt;
  }
}

void add_built_in(const msl::EntryParameter& parameter, BuiltIn built_in,
                  planner::KernelFacts& facts) {
  const msl::ParameterType& type = parameter.type;
  std::string description =
      formatted("'{}' [[{}]]", parameter.declaration, msl::name_of(built_in));
  const uint64_t max_value = type.dtype ? largest_integer(*type.dtype) : 0;
  const std::optional<Quantity> quantity = quantity_of(built_in);
  if (max_value < (quantity ? 127U : 32767U) || type.components > 3) {
    throw CompileError(
        formatted("[compile] {}: {} has a type that a built-in cannot have. "
                  "Use ushort, uint or ulong, or a vector of 2 or 3 of them.",
                  parameter.place, description));
  }
  if (quantity && max_value != Limits::none) {
    facts.narrow_built_ins.push_back(
        {*quantity, std::move(description), type.components, max_value});
  }
}

std::string group_dependence_of(const msl::Entry& entry) {
  const msl::EntryTraits& traits = entry.traits;
  if (traits.threadgroup_memory) {
    return "it uses threadgroup memory";
  }
  if (traits.barriers) {
    return "it uses barriers";
  }
  if (traits.simd_operations || traits.simdgroup_matrices) {
    return "it uses SIMD operations";
  }
  for (const msl::EntryParameter& parameter : entry.parameters) {
    if (traits.group_relative_built_ins && parameter.is_used &&
        parameter.built_in && msl::is_group_relative(*parameter.built_in)) {
      return formatted("it reads {}", msl::name_of(*parameter.built_in));
    }
  }
  return traits.group_relative_built_ins ? "it reads its place in the group"
                                         : "";
}

}  // namespace

planner::KernelFacts facts_of(const msl::Entry& entry,
                              const backend::FunctionInfo& info,
                              Target target) {
  // A Metal pipeline has a limit of its own, and no variant with a higher one.
  const uint64_t declared_size =
      target == Target::metal ? info.max_block_size : entry.max_group_size;
  planner::KernelFacts facts = {
      .name = entry.name,
      .method = info.method,
      .max_group_size = declared_size != 0 ? declared_size : Limits::none,
      .preferred_group_size = info.preferred_block_size,
      .group_dependence = group_dependence_of(entry),
      .gains_from_packing = target != Target::cpu,
      .static_memory_bytes = info.static_memory_bytes,
      .uses_double = entry.traits.uses_double};
  if (const auto [x, y, z] = entry.required_group_size; x != 0) {
    facts.required_group_size = {x, y, z};
  }

  for (const msl::EntryParameter& parameter : entry.parameters) {
    const msl::ParameterType& type = parameter.type;
    const bool is_live = parameter.is_used && type.is_enabled;
    if (has_buffer_slot(parameter) && type.is_enabled) {
      facts.buffer_slots =
          std::max(facts.buffer_slots, uint64_t{parameter.index} + 1);
    } else if (is_host_sized_memory(parameter)) {
      facts.host_sized_memory.push_back(
          {.index = parameter.index,
           .declaration = parameter.declaration,
           .needs_size = is_live && !parameter.is_reference,
           .min_bytes =
               is_live && parameter.is_reference ? type.size_bytes : 0});
    } else if (parameter.built_in && is_live) {
      add_built_in(parameter, *parameter.built_in, facts);
      if (parameter.built_in == BuiltIn::threadgroup_position_in_grid) {
        facts.works_by_group = entry.traits.cooperates();
      }
    }
  }
  return facts;
}

}  // namespace metalloid::detail
