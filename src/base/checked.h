#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>

namespace metalloid {

/// These give nothing where the result does not fit its type.
template <std::integral T>
constexpr std::optional<T> checked_add(T a, T b) {
  T sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? std::nullopt : std::optional(sum);
}

template <std::integral T>
constexpr std::optional<T> checked_multiply(T a, T b) {
  T product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::nullopt
                                                : std::optional(product);
}

/// These give 2^64 - 1 where the result is larger.
constexpr uint64_t saturating_add(uint64_t a, uint64_t b) {
  return checked_add(a, b).value_or(std::numeric_limits<uint64_t>::max());
}

constexpr uint64_t saturating_multiply(uint64_t a, uint64_t b) {
  return checked_multiply(a, b).value_or(std::numeric_limits<uint64_t>::max());
}

/// Never overflows. The divisor must not be zero.
constexpr uint64_t divide_rounding_up(uint64_t value, uint64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

/// Saturates. The step must not be zero.
constexpr uint64_t round_up(uint64_t value, uint64_t step) {
  return saturating_multiply(divide_rounding_up(value, step), step);
}

}  // namespace metalloid
