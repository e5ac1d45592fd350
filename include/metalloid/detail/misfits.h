#pragma once

// For the project's own layers. Any release may change or remove it.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "metalloid/kernel.h"

namespace metalloid::detail {

/// A way in which a launch does not fit its kernel, though it could run. A
/// launch refuses it, and `check` reports it.
struct Misfit {
  /// The parameter; empty if it is the grid that does not fit.
  std::string buffer;

  /// The cause and the remedy, in sentences.
  std::string text;
  uint64_t value = 0;
  uint64_t limit = 0;

  /// Throws a LaunchError for the grid, or else an ArgumentError.
  [[noreturn]] void refuse() const;
};

/// Adds each as an error, unless it is waived.
void report_misfits(std::span<const Misfit> misfits,
                    const CheckOptions& options, CheckReport& report);

/// Scalars that lie side by side in a record. Opaque bytes are uint8.
struct RecordField {
  /// With the records that it lies in: "lights[1].color".
  std::string name;
  uint64_t offset_bytes = 0;
  DType dtype = DType::uint8;
  uint64_t count = 1;
};

/// The layout of an array's elements, which an Array sees only as bytes.
struct Record {
  uint64_t size_bytes = 0;

  /// None if only the size is known.
  std::vector<RecordField> fields;
};

/// Nothing if such records fit this one of parameters().
std::optional<Misfit> record_misfit(const Kernel& kernel, size_t parameter,
                                    const Record& record);

}  // namespace metalloid::detail
