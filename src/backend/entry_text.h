#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "backend/backend.h"

/// The pieces that the CPU's and CUDA's entry points share.
namespace metalloid::backend {

inline bool is_host_sized_memory(const msl::EntryParameter& parameter) {
  return !parameter.built_in &&
         parameter.space == msl::AddressSpace::threadgroup;
}

inline bool is_buffer(const msl::EntryParameter& parameter) {
  return !parameter.built_in && !is_host_sized_memory(parameter);
}

inline bool is_constant_reference(const msl::EntryParameter& parameter) {
  return is_buffer(parameter) && parameter.is_reference &&
         parameter.space == msl::AddressSpace::constant;
}

/// Whether the compiler may trade exactness for speed.
inline bool may_approximate(const KernelSource& source) {
  return source.math != Math::safe && !source.entry.traits.demands_safe_math;
}

/// Files of prelude/, one after the other.
std::string prelude_text(std::initializer_list<std::string_view> paths);

/// Blames what follows on the entry point, not on the user's last file.
inline constexpr std::string_view entry_point_line =
    "\n#line 1 \"<metalloid>/entry point\"\n";

/// The statement that calls the kernel. It expects a `place` in scope, and for
/// each parameter i that is no built-in, its address as `pi`.
std::string kernel_call(const msl::Entry& entry);

}  // namespace metalloid::backend
