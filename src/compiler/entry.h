#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/footprint.h"
#include "metalloid/dtype.h"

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

/// The type of a built-in, or the type that a parameter points or refers to.
struct ParameterType {
  /// False if a function constant has switched the parameter off.
  bool is_enabled = true;
  bool is_const = false;

  /// Of a scalar, or of a vector's or an atomic's element.
  std::optional<DType> dtype;
  uint32_t components = 1;
  uint64_t size_bytes = 1;
  uint64_t alignment_bytes = 1;
};

/// Scalars of one type that lie side by side in a record or a matrix.
struct Field {
  /// With the records that it lies in: "pose.position". Empty in a matrix.
  std::string name;
  uint64_t offset_bytes = 0;
  DType dtype = DType::uint8;
  uint64_t count = 1;
};

struct EntryParameter {
  /// "argument3" where the source gives none.
  std::string name;

  /// As written, without attributes.
  std::string declaration;

  /// "file:line".
  std::string place;
  ParameterType type;

  /// With none, it is a buffer, or host-sized memory in the threadgroup space.
  std::optional<BuiltIn> built_in;
  AddressSpace space = AddressSpace::thread;
  bool is_reference = false;

  /// Its `[[buffer(index)]]` or `[[threadgroup(index)]]`, given or implied.
  uint32_t index = 0;

  /// False if the kernel's code makes no use of it.
  bool is_used = true;

  /// The kernel reads addresses from it, and so can reach memory that is no
  /// argument.
  bool holds_addresses = false;

  /// The kernel's code may write through it, whether or not it is const.
  bool is_written = false;

  /// Of the record or the matrix that it points to, in order.
  std::vector<Field> fields;
};

inline bool is_host_sized_memory(const EntryParameter& parameter) {
  return !parameter.built_in && parameter.space == AddressSpace::threadgroup;
}

inline bool is_buffer(const EntryParameter& parameter) {
  return !parameter.built_in && !is_host_sized_memory(parameter);
}

inline bool is_constant_reference(const EntryParameter& parameter) {
  return is_buffer(parameter) && parameter.is_reference &&
         parameter.space == AddressSpace::constant;
}

/// What a kernel's code does.
struct EntryTraits {
  bool threadgroup_memory = false;
  bool barriers = false;

  /// Operations on simdgroup matrices count as these too.
  bool simd_operations = false;
  bool simdgroup_matrices = false;
  bool group_relative_built_ins = false;
  bool atomics = false;
  bool volatile_accesses = false;

  /// A loop of its may go on until another thread has stored something.
  bool spins = false;

  /// It runs here, but Apple's compiler has no `double`.
  bool uses_double = false;

  bool cooperates() const {
    return threadgroup_memory || barriers || simd_operations;
  }
  bool sees_groups() const { return cooperates() || group_relative_built_ins; }
};

/// Code that runs here, and that Apple's compiler rejects or may reject.
struct Unportable {
  std::string file;
  uint32_t line = 0;
  std::string cause;
  std::string remedy;
};

/// All that is known of a kernel before it is compiled for a device.
struct Entry {
  std::string name;
  std::vector<EntryParameter> parameters;
  EntryTraits traits;

  /// From `[[max_total_threads_per_threadgroup]]`; 0 without it.
  uint64_t max_group_size = 0;

  /// From `[[required_threads_per_threadgroup]]`; zeros without it.
  std::array<uint64_t, 3> required_group_size{};

  /// The sum of the sizes of its threadgroup variables.
  uint64_t static_memory_bytes = 0;
  std::vector<Unportable> unportable;
  Footprint footprint;

  /// The files that its code comes from. A guard names one by its number.
  std::vector<std::string> files;

  /// Its threadgroup variables and constant tables, likewise.
  std::vector<std::string> variables;
};

}  // namespace metalloid::msl
