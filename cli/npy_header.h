#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "metalloid/array.h"

namespace metalloid::cli {

inline constexpr std::array<std::pair<std::string_view, DType>, 13> kTypeCodes{
    {{"b1", DType::boolean},
     {"i1", DType::int8},
     {"u1", DType::uint8},
     {"i2", DType::int16},
     {"u2", DType::uint16},
     {"i4", DType::int32},
     {"u4", DType::uint32},
     {"i8", DType::int64},
     {"u8", DType::uint64},
     {"f2", DType::float16},
     {"f4", DType::float32},
     {"f8", DType::float64},
     {"c8", DType::complex64}}};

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

}  // namespace metalloid::cli
