#pragma once

#include <cstdint>
#include <string>

#include "compiler/entry.h"
#include "metalloid/error.h"
#include "metalloid/grid.h"

namespace __rt {
struct Fault;
}  // namespace __rt

namespace metalloid::backend {

/// One thread's access outside its array, in the terms of the source.
struct Overrun {
  /// Names a parameter, and counts in its elements.
  void set_object(const msl::EntryParameter& parameter);

  /// "'saxpy' writes y[1000] at saxpy.metal:3, in thread 1000, but y has 1,000
  /// elements", with that verb.
  std::string describe(const std::string& kernel, std::string_view verb) const;

  /// It carries the index and the number of elements.
  LaunchError as_error(const std::string& message) const;

  msl::SourceLine place;
  Size3 thread{0, 0, 0};

  /// Empty for a thread's own array, whose name is not known.
  std::string name;
  uint64_t element_bytes = 1;

  /// The bounds have `size_bytes`, of which `lead_bytes` are before index 0.
  /// The access starts `offset_bytes` into them.
  int64_t offset_bytes = 0;
  uint64_t size_bytes = 0;
  uint64_t lead_bytes = 0;
};

/// What a launch fails with, when a guard has dropped a write or a call.
LaunchError error_of(const msl::Entry& entry, const __rt::Fault& fault,
                     uint64_t lead_bytes);

/// What is said once of a kernel whose guards have given zeros for a read.
std::string warning_of(const msl::Entry& entry, const __rt::Fault& fault,
                       uint64_t lead_bytes);

}  // namespace metalloid::backend
