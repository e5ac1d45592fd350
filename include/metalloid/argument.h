#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "metalloid/array.h"

namespace metalloid {

/// A number, converted by value to the type that receives it. One that does
/// not fit is an ArgumentError.
struct Number {
  template <class T>
    requires std::is_arithmetic_v<T>
  constexpr Number(T number) {
    if constexpr (std::same_as<T, bool>) {
      value = number;
    } else if constexpr (std::floating_point<T>) {
      value = static_cast<double>(number);
    } else if constexpr (std::signed_integral<T>) {
      value = static_cast<int64_t>(number);
    } else {
      value = static_cast<uint64_t>(number);
    }
  }

  std::variant<bool, int64_t, uint64_t, double> value;
};

/// The components of a vector, or the elements of a short read-only buffer.
using Numbers = std::vector<Number>;

/// Host bytes for a read-only parameter, copied when the launch is queued.
struct Bytes {
  std::vector<std::byte> data;
};

/// The bytes of a struct whose layout matches the kernel's.
template <class T>
  requires std::is_trivially_copyable_v<T>
Bytes bytes_of(const T& value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return {{bytes.begin(), bytes.end()}};
}

struct Strided {
  Array array;

  /// The kernel may touch all the memory that this is a view of, as on Metal.
  /// If not, its bounds are the view's lowest and highest elements.
  bool is_bounded_by_storage = false;
};

/// Binds a view as it is: the kernel gets its first element's address, and has
/// to apply the strides itself.
inline Strided strided(Array array) { return {std::move(array)}; }

/// What one buffer parameter of a kernel is given.
struct Argument {
  Argument(Array array) : value(std::move(array)) {}
  Argument(Strided view) : value(std::move(view)) {}
  Argument(Number number) : value(number) {}
  Argument(Numbers numbers) : value(std::move(numbers)) {}
  Argument(Bytes bytes) : value(std::move(bytes)) {}

  template <class T>
    requires std::is_arithmetic_v<T>
  Argument(T number) : value(Number(number)) {}

  std::variant<Array, Strided, Number, Numbers, Bytes> value;
};

}  // namespace metalloid
