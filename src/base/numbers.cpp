#include "base/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <variant>

#include "base/format.h"
#include "base/numerals.h"

namespace metalloid::detail {
namespace {

struct Integer {
  bool is_negative;
  uint64_t magnitude;
};

struct FloatFormat {
  int fraction_bits;
  int exponent_bits;
};

bool is_signed(DType dtype) {
  return dtype == DType::int8 || dtype == DType::int16 ||
         dtype == DType::int32 || dtype == DType::int64;
}

std::optional<Integer> as_integer(const Number& number) {
  if (const auto* value = std::get_if<int64_t>(&number.value)) {
    const auto bits = static_cast<uint64_t>(*value);
    return Integer{*value < 0, *value < 0 ? -bits : bits};
  }
  if (const auto* value = std::get_if<uint64_t>(&number.value)) {
    return Integer{false, *value};
  }
  if (const auto* value = std::get_if<bool>(&number.value)) {
    return Integer{false, *value ? 1U : 0U};
  }
  const double value = std::get<double>(number.value);
  if (std::trunc(value) != value || std::abs(value) >= 0x1p64) {
    return std::nullopt;
  }
  return Integer{value < 0, static_cast<uint64_t>(std::abs(value))};
}

/// An integer keeps a sticky low bit, so that rounding it again is still right.
double as_double(const Number& number) {
  if (const auto* value = std::get_if<double>(&number.value)) {
    return *value;
  }
  const Integer integer = as_integer(number).value_or(Integer{});
  uint64_t bits = integer.magnitude;
  if (bits >> 53 != 0) {
    bits = (bits & ~uint64_t{0x7ff}) | ((bits & 0x7ff) != 0 ? 0x800 : 0);
  }
  const auto magnitude = static_cast<double>(bits);
  return integer.is_negative ? -magnitude : magnitude;
}

/// Works on the bits, so that the thread's rounding mode plays no part.
std::optional<uint64_t> encode_float(double value, FloatFormat format) {
  const auto bits = std::bit_cast<uint64_t>(value);
  const uint64_t sign =
      bits >> 63 << (format.fraction_bits + format.exponent_bits);
  const uint64_t infinity = ((uint64_t{1} << format.exponent_bits) - 1)
                            << format.fraction_bits;
  if (!std::isfinite(value)) {
    const uint64_t quiet = uint64_t{1} << (format.fraction_bits - 1);
    return sign | infinity | (std::isnan(value) ? quiet : 0);
  }
  const int bias = (1 << (format.exponent_bits - 1)) - 1;
  const int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1023 + bias;
  const int dropped = 52 - format.fraction_bits + std::max(1 - exponent, 0);
  if (dropped > 54) {
    return sign;
  }
  const uint64_t leading_one = uint64_t{1} << 52;
  const uint64_t significand = (bits & (leading_one - 1)) | leading_one;
  const uint64_t below_half = (uint64_t{1} << (dropped - 1)) - 1;
  const uint64_t rounded =
      (significand + below_half + (significand >> dropped & 1)) >> dropped;
  const uint64_t magnitude = (static_cast<uint64_t>(std::max(exponent - 1, 0))
                              << format.fraction_bits) +
                             rounded;
  return magnitude < infinity ? std::optional(sign | magnitude) : std::nullopt;
}

std::optional<uint64_t> encode(const Number& number, DType dtype) {
  switch (dtype) {
    case DType::float64:
      return std::bit_cast<uint64_t>(std::visit(
          [](auto value) { return static_cast<double>(value); }, number.value));
    case DType::float32:
      return encode_float(as_double(number), {23, 8});
    case DType::float16:
      return encode_float(as_double(number), {10, 5});
    case DType::bfloat16:
      return encode_float(as_double(number), {7, 8});
    default:
      break;
  }
  const std::optional<Integer> integer = as_integer(number);
  const uint64_t largest = largest_integer(dtype);
  if (!integer || largest == 0) {
    return std::nullopt;
  }
  if (!integer->is_negative) {
    return integer->magnitude <= largest ? std::optional(integer->magnitude)
                                         : std::nullopt;
  }
  return is_signed(dtype) && integer->magnitude - 1 <= largest
             ? std::optional(-integer->magnitude)
             : std::nullopt;
}

}  // namespace

uint64_t largest_integer(DType dtype) {
  if (dtype == DType::boolean) {
    return 1;
  }
  if (dtype > DType::uint64) {
    return 0;
  }
  return std::numeric_limits<uint64_t>::max() >>
         (64 - 8 * size_bytes(dtype) + (is_signed(dtype) ? 1 : 0));
}

bool store_number(const Number& number, DType dtype, std::byte* destination) {
  static_assert(std::endian::native == std::endian::little);
  const std::optional<uint64_t> bits = encode(number, dtype);
  if (bits) {
    std::memcpy(destination, &*bits, size_bytes(dtype));
  }
  return bits.has_value();
}

std::string describe_number(const Number& number) {
  return std::visit([](auto value) { return formatted("{}", value); },
                    number.value);
}

std::string describe_range(DType dtype) {
  const uint64_t largest = largest_integer(dtype);
  if (largest == 0) {
    return dtype == DType::float16 ? "magnitudes up to 65,504"
                                   : "magnitudes up to about 3.4e38";
  }
  return formatted("whole numbers from {} to {}",
                   is_signed(dtype) ? "-" + with_commas(largest + 1) : "0",
                   with_commas(largest));
}

}  // namespace metalloid::detail
