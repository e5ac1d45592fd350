#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "metalloid/array.h"

namespace metalloid::cli {

/// Describes a little-endian array in row-major order.
struct NpyHeader {
  Shape shape;

  /// None for records, with fields or without. NumPy saves bfloat16 as those.
  std::optional<DType> dtype;
  uint64_t item_size_bytes = 1;

  /// NumPy's `descr`, as a Python literal.
  std::string description;
  bool is_utf8 = false;

  bool has_fields() const { return description.starts_with('['); }
};

NpyHeader npy_header(Shape shape, DType dtype);
NpyHeader npy_header(Shape shape, uint64_t record_size_bytes);

/// Everything in a .npy file that comes before the data.
std::string npy_preamble(const NpyHeader& header);

/// `count` values in a row, each a scalar or a record of `fields`.
struct NpyField {
  uint64_t size_bytes = 0;
  uint64_t count = 1;

  /// The size of the units whose bytes are reversed; 0 if little-endian.
  uint64_t swap_bytes = 0;
  std::vector<NpyField> fields;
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

}  // namespace metalloid::cli
