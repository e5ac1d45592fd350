#pragma once

#include <cstddef>
#include <istream>
#include <string>
#include <vector>

#include "cli/npy_header.h"
#include "metalloid/detail/misfits.h"

namespace metalloid::cli {

struct NpyArray {
  NpyHeader header;
  std::vector<std::byte> data;

  /// Of its records. None if they have thousands.
  std::vector<detail::RecordField> fields;

  /// What follows the array in a file, such as another array.
  uint64_t trailing_bytes = 0;
};

/// Reads NumPy's format, versions 1 to 3, from a file or a pipe. It takes
/// memory only for data that is there. Throws an ArgumentError.
NpyArray read_npy(const std::string& path);
NpyArray read_npy(std::istream& stream, const std::string& path);

}  // namespace metalloid::cli
