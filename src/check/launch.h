#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "metalloid/check.h"
#include "metalloid/plan.h"

namespace metalloid::check {

/// What one parameter of the entry is given, in the host's memory.
struct Buffer {
  std::string name;

  /// Its position among the entry's parameters.
  size_t position = 0;

  /// The bytes that the kernel may reach, and where in them its pointer starts.
  /// Threadgroup memory has a size only.
  std::byte* start = nullptr;
  uint64_t size_bytes = 0;
  uint64_t pointer_offset_bytes = 0;

  uint64_t element_size_bytes = 1;
  bool is_threadgroup = false;
  bool is_writable = false;
  bool is_output = false;
};

/// One launch to check. All of it has been validated.
struct Launch {
  std::string kernel;
  Plan plan;
  size_t parameter_count = 0;

  /// One for each parameter that is no built-in, in order.
  std::vector<Buffer> buffers;
  CheckOptions options;
};

}  // namespace metalloid::check
