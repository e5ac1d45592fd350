#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/npy_header.h"

namespace metalloid::cli {

/// `count` values in a row, each a scalar or a record of `fields`.
struct NpyField {
  uint64_t size_bytes = 0;
  uint64_t count = 1;

  /// The size of the units whose bytes are reversed; 0 if little-endian.
  uint64_t swap_bytes = 0;
  std::vector<NpyField> fields;

  /// None for a record, or for opaque bytes.
  std::optional<DType> dtype;
  std::string name;
  bool is_array = false;
};

/// An array as a file stores it.
struct NpyLayout {
  NpyHeader header;
  NpyField item;
  bool is_fortran_order = false;
  bool is_big_endian = false;
  uint64_t size_bytes = 0;
};

/// Reads a header's dictionary. Throws an ArgumentError that names `path`.
NpyLayout parse_npy_header(std::string text, const std::string& path);

[[noreturn]] void refuse_npy(const std::string& path, const std::string& cause);

}  // namespace metalloid::cli
