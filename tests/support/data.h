#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "metalloid/device.h"

namespace metalloid::test {

/// NaN in every floating type, and the greatest value of every unsigned one.
inline constexpr uint8_t poison_byte = 0xff;

/// SplitMix64's output function: well-mixed bits from an index.
constexpr uint64_t hash_of(uint64_t index) {
  uint64_t bits = (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// Gives the same values for a seed on every machine.
class Random {
 public:
  explicit Random(uint64_t seed) : counter_(hash_of(seed)) {}

  uint64_t bits() { return hash_of(counter_++); }

  /// Both ends are included.
  uint64_t between(uint64_t low, uint64_t high);

  /// Uniform, in [low, high).
  double real(double low, double high);
  std::vector<float> floats(size_t count, double low = -1, double high = 1);

  /// Random bits, reduced to under `bound` unless that is 0.
  template <class T>
  std::vector<T> integers(size_t count, uint64_t bound = 0) {
    std::vector<T> values(count);
    for (T& value : values) {
      value = static_cast<T>(bound == 0 ? bits() : bits() % bound);
    }
    return values;
  }

  /// Uniform values that the floating type `dtype` holds exactly.
  std::vector<double> reals(size_t count, DType dtype, double low = -1,
                            double high = 1);

 private:
  uint64_t counter_;
};

/// Conversions round once, ties to even, and keep denormals.
uint16_t to_half(double value);
uint16_t to_bfloat(double value);
float from_half(uint16_t bits);
float from_bfloat(uint16_t bits);

/// The nearest value of float32, float16 or bfloat16.
double rounded_to(DType dtype, double value);

/// The gap between 1 and the next value of a floating type.
double epsilon_of(DType dtype);

/// An array of a floating type, from and to float64.
Array upload_as(const Device& device, std::span<const double> values,
                DType dtype);
std::vector<double> to_doubles(const Array& array);

void poison(const Array& array);
Array poisoned(const Device& device, Shape shape, DType dtype);

}  // namespace metalloid::test
