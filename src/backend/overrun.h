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

/// A launch has written outside an array, or was about to.
class StrayWrite : public LaunchError {
 public:
  StrayWrite(const LaunchError& error, std::string array)
      : LaunchError(error), array_(std::move(array)) {}

  /// Empty for a thread's own.
  const std::string& array() const { return array_; }

 private:
  std::string array_;
};

/// One thread's access outside its array, in the terms of the source.
struct Overrun {
  /// Names a parameter, and counts in its elements.
  void set_object(const msl::EntryParameter& parameter);

  /// "'saxpy' wrote index 1000 of 'y' at saxpy.metal:3, in thread 1000, but 'y'
  /// has 1,000 elements", with that verb.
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

/// Throws the LaunchError for what a guard has dropped, or a thread that it has
/// ended.
[[noreturn]] void fail_for(const msl::Entry& entry, const __rt::Fault& fault,
                           uint64_t lead_bytes);

/// What is said once of a kernel whose guards have given zeros for a read.
std::string warning_of(const msl::Entry& entry, const __rt::Fault& fault,
                       uint64_t lead_bytes);

}  // namespace metalloid::backend
