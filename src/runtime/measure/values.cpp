#include "runtime/measure/values.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/error.h"

namespace metalloid::detail {
namespace {

// It holds every 64-bit integer on x86-64 and on Linux for arm64.
using Wide = long double;

template <class T>
T load(const Values& values, uint64_t index) {
  T value;
  std::memcpy(&value, &values.bytes[index * sizeof(T)], sizeof(T));
  return value;
}

double from_half(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double magnitude = std::ldexp(fraction + (exponent != 0 ? 1024 : 0),
                                std::max(exponent, 1) - 25);
  if (exponent == 31) {
    magnitude = fraction == 0 ? std::numeric_limits<double>::infinity()
                              : std::numeric_limits<double>::quiet_NaN();
  }
  return bits >> 15 != 0 ? -magnitude : magnitude;
}

/// A complex number counts as two.
Wide number_at(const Values& values, uint64_t index) {
  switch (values.dtype) {
    case DType::boolean:
    case DType::uint8:
      return load<uint8_t>(values, index);
    case DType::int8:
      return load<int8_t>(values, index);
    case DType::int16:
      return load<int16_t>(values, index);
    case DType::uint16:
      return load<uint16_t>(values, index);
    case DType::int32:
      return load<int32_t>(values, index);
    case DType::uint32:
      return load<uint32_t>(values, index);
    case DType::int64:
      return static_cast<Wide>(load<int64_t>(values, index));
    case DType::uint64:
      return static_cast<Wide>(load<uint64_t>(values, index));
    case DType::float16:
      return from_half(load<uint16_t>(values, index));
    case DType::bfloat16:
      return std::bit_cast<float>(uint32_t{load<uint16_t>(values, index)}
                                  << 16);
    case DType::float64:
      return load<double>(values, index);
    case DType::float32:
    case DType::complex64:
      break;
  }
  return load<float>(values, index);
}

uint64_t number_bytes(DType dtype) {
  return dtype == DType::complex64 ? sizeof(float) : size_bytes(dtype);
}

/// Room for a long sum in float, or a few roundings in the narrow types.
double usual_tolerance(DType dtype) {
  switch (dtype) {
    case DType::float16:
      return 4e-3;
    case DType::bfloat16:
      return 3e-2;
    default:
      return 1e-4;
  }
}

/// The median of some non-zero magnitudes, which outliers do not move.
double typical_magnitude(const Values& values) {
  const uint64_t count = values.bytes.size() / number_bytes(values.dtype);
  std::vector<double> magnitudes;
  for (uint64_t index = 0; index < count; index += count / 1024 | 1) {
    const auto value = static_cast<double>(number_at(values, index));
    if (std::isfinite(value) && value != 0) {
      magnitudes.push_back(std::abs(value));
    }
  }
  std::ranges::sort(magnitudes);
  return magnitudes.empty() ? 0 : magnitudes[(magnitudes.size() - 1) / 2];
}

class Comparison {
 public:
  Comparison(const Values& actual, const Values& expected,
             const std::optional<ResultTolerance>& tolerance)
      : actual_(actual), expected_(expected), needs_same_bits_(!tolerance) {
    if (tolerance && actual.dtype >= DType::float16) {
      relative_ = tolerance->relative.value_or(usual_tolerance(actual.dtype));
      absolute_ =
          tolerance->absolute.value_or(relative_ * typical_magnitude(expected));
    }
  }

  bool agrees_at(uint64_t index) const {
    const uint64_t bytes = number_bytes(actual_.dtype);
    if (actual_.dtype == expected_.dtype &&
        std::memcmp(&actual_.bytes[index * bytes],
                    &expected_.bytes[index * bytes], bytes) == 0) {
      return true;
    }
    const Wide got = number_at(actual_, index);
    const Wide wanted = number_at(expected_, index);
    if (needs_same_bits_ || std::isnan(wanted)) {
      return std::isnan(wanted) && std::isnan(got);
    }
    return std::isinf(wanted) ? got == wanted
                              : std::abs(got - wanted) <=
                                    absolute_ + relative_ * std::abs(wanted);
  }

 private:
  const Values& actual_;
  const Values& expected_;
  bool needs_same_bits_;
  double relative_ = 0;
  double absolute_ = 0;
};

std::string describe(const Values& values, uint64_t index) {
  const Wide number = number_at(values, index);
  return values.dtype >= DType::float16
             ? formatted("{:.9g}", static_cast<double>(number))
             : formatted("{:.0f}", number);
}

}  // namespace

Values::Values(const Array& array)
    : dtype(array.dtype()), bytes(array.size_bytes()) {
  array.read(bytes);
}

Pieces::Pieces(const Parameter& parameter, const Array& array)
    : size_bytes_(metalloid::size_bytes(array.dtype())) {
  if (!parameter.dtype &&
      array.size_bytes() % parameter.element_size_bytes == 0) {
    size_bytes_ = std::max(size_bytes_, parameter.element_size_bytes);
  }
  is_padded_ = parameter.components == 3 && array.is_contiguous() &&
               parameter.element_size_bytes == 4 * size_bytes_;
  count_ = array.size_bytes() / size_bytes_;
  count_ -= is_padded_ ? count_ / 4 : 0;
}

std::optional<std::string> difference(
    const Values& actual, const Values& expected, const Pieces& pieces,
    const std::optional<ResultTolerance>& tolerance) {
  if (actual.dtype == expected.dtype && !actual.bytes.empty() &&
      std::memcmp(actual.bytes.data(), expected.bytes.data(),
                  actual.bytes.size()) == 0) {
    return std::nullopt;
  }
  const Comparison comparison(actual, expected, tolerance);
  const uint64_t bytes = number_bytes(actual.dtype);
  const uint64_t count = actual.bytes.size() / bytes;
  uint64_t wrong = 0;
  uint64_t first = 0;
  for (uint64_t index = 0; index < count; ++index) {
    if (!comparison.agrees_at(index) && !pieces.is_padding(index * bytes) &&
        wrong++ == 0) {
      first = index;
    }
  }
  if (wrong == 0) {
    return std::nullopt;
  }
  return formatted("{} of {}; element {} is {}, not {}", with_commas(wrong),
                   count_of(count, "element"), with_commas(first),
                   describe(actual, first), describe(expected, first));
}

void check_tolerance(const ResultTolerance& tolerance,
                     std::string_view operation) {
  for (const auto& bound : {tolerance.relative, tolerance.absolute}) {
    if (bound && !(std::isfinite(*bound) && *bound >= 0)) {
      throw ArgumentError(formatted(
          "[{}] A tolerance is {}. Give a finite number that is not negative.",
          operation, *bound));
    }
  }
}

}  // namespace metalloid::detail
