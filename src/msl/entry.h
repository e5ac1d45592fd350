#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace metalloid::msl {

enum class BuiltIn : uint8_t {
  thread_position_in_grid,
  threads_per_grid,
  grid_origin,
  grid_size,
  threadgroup_position_in_grid,
  threadgroups_per_grid,
  thread_position_in_threadgroup,
  thread_index_in_threadgroup,
  threads_per_threadgroup,
  dispatch_threads_per_threadgroup,
  thread_index_in_simdgroup,
  simdgroup_index_in_threadgroup,
  simdgroups_per_threadgroup,
  dispatch_simdgroups_per_threadgroup,
  thread_index_in_quadgroup,
  quadgroup_index_in_threadgroup,
  quadgroups_per_threadgroup,
  dispatch_quadgroups_per_threadgroup,
  threads_per_simdgroup,
  thread_execution_width,
};

/// The attribute's name in MSL.
std::string_view name_of(BuiltIn built_in);
std::optional<BuiltIn> built_in_named(std::string_view name);

/// Whether its value depends on how the grid is cut into groups.
bool is_group_relative(BuiltIn built_in);

enum class AddressSpace : uint8_t { thread, device, constant, threadgroup };

/// What the tokens say of a kernel's parameter. Its type is for the target's
/// compiler to work out, and so is any expression below.
struct EntryParameter {
  /// "argument3" where the source gives none.
  std::string name;

  /// As written, without attributes.
  std::string declaration;

  /// "file:line".
  std::string place;

  /// With none, it is a buffer, or host-sized memory in the threadgroup space.
  std::optional<BuiltIn> built_in;
  AddressSpace space = AddressSpace::thread;
  bool is_reference = false;

  /// Its `[[buffer(index)]]` or `[[threadgroup(index)]]`, given or implied.
  uint32_t index = 0;

  /// False if the code that the entry reaches never names it.
  bool is_used = true;

  /// Its elements are pointers, or structs with one, so the kernel can reach
  /// memory that is no argument.
  bool holds_addresses = false;

  /// If it is const, a cast could still let the kernel write through it.
  bool may_lose_const = false;
};

/// What the code that an entry reaches may do. Functions are followed by name,
/// so a flag can be set without need, and is never clear when it is needed.
struct EntryTraits {
  bool threadgroup_memory = false;
  bool barriers = false;
  bool simd_operations = false;
  bool simdgroup_matrices = false;
  bool group_relative_built_ins = false;
  bool atomics = false;
  bool volatile_accesses = false;

  /// It runs here, but Apple's compiler has no `double`.
  bool uses_double = false;

  /// Set by `#pragma METAL fp contract(off)` and `math_mode(safe)`.
  bool forbids_contraction = false;
  bool demands_safe_math = false;

  bool cooperates() const {
    return threadgroup_memory || barriers || simd_operations;
  }
  bool sees_groups() const { return cooperates() || group_relative_built_ins; }
};

struct Entry {
  std::string name;
  std::vector<EntryParameter> parameters;
  EntryTraits traits;
};

}  // namespace metalloid::msl
