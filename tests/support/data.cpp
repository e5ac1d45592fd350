#include "support/data.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace metalloid::test {
namespace {

/// A 16-bit IEEE format.
struct Format {
  int fraction_bits;
  int least_exponent;

  int infinity() const { return 0x7fff >> fraction_bits << fraction_bits; }

  uint16_t encode(double value) const {
    if (std::isnan(value)) {
      return 0x7fff;
    }
    const int sign = std::signbit(value) ? 0x8000 : 0;
    const double size = std::min(std::abs(value), 1e300);
    const int exponent = std::max(std::ilogb(size), least_exponent);
    // A carry out of the fraction lands in the exponent, where it belongs.
    const auto steps = static_cast<int>(
        std::nearbyint(std::ldexp(size, fraction_bits - exponent)));
    const int bits = ((exponent - least_exponent) << fraction_bits) + steps;
    return static_cast<uint16_t>(sign | std::min(bits, infinity()));
  }

  float decode(uint16_t bits) const {
    const int size = bits & 0x7fff;
    if (size > infinity()) {
      return std::numeric_limits<float>::quiet_NaN();
    }
    const int scale = std::max((size >> fraction_bits) - 1, 0);
    const float value =
        size == infinity()
            ? std::numeric_limits<float>::infinity()
            : std::ldexp(static_cast<float>(size - (scale << fraction_bits)),
                         scale + least_exponent - fraction_bits);
    return (bits & 0x8000) != 0 ? -value : value;
  }
};

constexpr Format half{.fraction_bits = 10, .least_exponent = -14};
constexpr Format bfloat{.fraction_bits = 7, .least_exponent = -126};

const Format& format_of(DType dtype) {
  if (dtype != DType::float16 && dtype != DType::bfloat16) {
    throw std::invalid_argument("Expected float32, float16 or bfloat16.");
  }
  return dtype == DType::float16 ? half : bfloat;
}

}  // namespace

uint64_t Random::between(uint64_t low, uint64_t high) {
  return low + bits() % (high - low + 1);
}

double Random::real(double low, double high) {
  return low + (high - low) * 0x1p-53 * static_cast<double>(bits() >> 11);
}

std::vector<float> Random::floats(size_t count, double low, double high) {
  std::vector<float> values(count);
  for (float& value : values) {
    value = static_cast<float>(real(low, high));
  }
  return values;
}

std::vector<double> Random::reals(size_t count, DType dtype, double low,
                                  double high) {
  std::vector<double> values(count);
  for (double& value : values) {
    value = rounded_to(dtype, real(low, high));
  }
  return values;
}

uint16_t to_half(double value) { return half.encode(value); }
uint16_t to_bfloat(double value) { return bfloat.encode(value); }
float from_half(uint16_t bits) { return half.decode(bits); }
float from_bfloat(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16);
}

double rounded_to(DType dtype, double value) {
  if (dtype == DType::float32) {
    return static_cast<float>(value);
  }
  const Format& format = format_of(dtype);
  return format.decode(format.encode(value));
}

double epsilon_of(DType dtype) {
  return dtype == DType::float32
             ? 0x1p-23
             : std::ldexp(1.0, -format_of(dtype).fraction_bits);
}

Array upload_as(const Device& device, std::span<const double> values,
                DType dtype) {
  if (dtype == DType::float32) {
    return device.array(std::vector<float>(values.begin(), values.end()));
  }
  const Format& format = format_of(dtype);
  std::vector<uint16_t> bits;
  for (const double value : values) {
    bits.push_back(format.encode(value));
  }
  return device.array(bits).reinterpret(dtype);
}

std::vector<double> to_doubles(const Array& array) {
  if (array.dtype() == DType::float32) {
    const auto values = array.to_vector<float>();
    return {values.begin(), values.end()};
  }
  const Format& format = format_of(array.dtype());
  std::vector<double> values;
  for (const uint16_t bits : array.to_vector<uint16_t>()) {
    values.push_back(format.decode(bits));
  }
  return values;
}

void poison(const Array& array) {
  array.device().default_stream().fill_bytes(array, poison_byte);
}

Array poisoned(const Device& device, Shape shape, DType dtype) {
  Array array = device.empty(std::move(shape), dtype);
  poison(array);
  return array;
}

}  // namespace metalloid::test
