#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace metalloid {

/// The element type of an array. float64 is for `double`, which Metal lacks.
enum class DType : uint8_t {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
};

uint64_t size_bytes(DType dtype);

/// NumPy's name for the type: "bool", "float32".
std::string_view name_of(DType dtype);

/// The type with this NumPy or MSL name: "float16" or "half".
std::optional<DType> dtype_named(std::string_view name);

/// MSL's name for the type: "uchar", "half". Empty where MSL has none.
std::string_view msl_name_of(DType dtype);

template <class T>
  requires std::is_arithmetic_v<T> && (sizeof(T) <= 8)
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::float32 : DType::float64;
  } else {
    constexpr bool is_signed = std::is_signed_v<T> || std::is_same_v<T, char>;
    switch (sizeof(T)) {
      case 1:
        return is_signed ? DType::int8 : DType::uint8;
      case 2:
        return is_signed ? DType::int16 : DType::uint16;
      case 4:
        return is_signed ? DType::int32 : DType::uint32;
      default:
        return is_signed ? DType::int64 : DType::uint64;
    }
  }
}

}  // namespace metalloid
