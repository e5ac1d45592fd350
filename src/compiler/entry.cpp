#include "compiler/entry.h"

#include <algorithm>
#include <array>

namespace metalloid::msl {
namespace {

// In the order of BuiltIn.
constexpr std::array<std::string_view, 20> built_in_names = {
    "thread_position_in_grid",
    "threads_per_grid",
    "grid_origin",
    "grid_size",
    "threadgroup_position_in_grid",
    "threadgroups_per_grid",
    "thread_position_in_threadgroup",
    "thread_index_in_threadgroup",
    "threads_per_threadgroup",
    "dispatch_threads_per_threadgroup",
    "thread_index_in_simdgroup",
    "simdgroup_index_in_threadgroup",
    "simdgroups_per_threadgroup",
    "dispatch_simdgroups_per_threadgroup",
    "thread_index_in_quadgroup",
    "quadgroup_index_in_threadgroup",
    "quadgroups_per_threadgroup",
    "dispatch_quadgroups_per_threadgroup",
    "threads_per_simdgroup",
    "thread_execution_width"};

}  // namespace

std::string_view name_of(BuiltIn built_in) {
  return built_in_names[static_cast<size_t>(built_in)];
}

std::optional<BuiltIn> built_in_named(std::string_view name) {
  const auto* found = std::ranges::find(built_in_names, name);
  if (found == built_in_names.end()) {
    return std::nullopt;
  }
  return static_cast<BuiltIn>(found - built_in_names.begin());
}

bool is_group_relative(BuiltIn built_in) {
  return built_in >= BuiltIn::threadgroup_position_in_grid &&
         built_in < BuiltIn::threads_per_simdgroup;
}

}  // namespace metalloid::msl
