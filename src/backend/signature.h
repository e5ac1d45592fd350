#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "metalloid/dtype.h"
#include "msl/metal/request.h"

namespace metalloid::backend {

/// The type of a built-in, or the type that a parameter points or refers to.
struct ParameterType {
  bool is_enabled = true;
  bool is_const = false;
  std::optional<DType> dtype;
  uint32_t components = 1;
  uint64_t size_bytes = 1;
  uint64_t alignment_bytes = 1;
};

struct Signature {
  /// One for each parameter of the msl::Entry.
  std::vector<ParameterType> parameters;

  /// From `[[max_total_threads_per_threadgroup]]`; 0 without it.
  uint64_t max_group_size = 0;
};

/// Reads one row of a binary's table, or of a probe on Metal. Nothing if it
/// describes no type.
std::optional<ParameterType> type_from(const msl::ProbeRow& row);

/// Finds the table of prelude/entry/signature.h in a shared library or cubin.
/// A binary with no such table for that many parameters is a DeviceError.
Signature read_signature(std::string_view binary, size_t parameter_count);

}  // namespace metalloid::backend
