#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>

namespace metalloid {

namespace detail {
[[noreturn]] void throw_negative_count(int64_t count);
}

/// A count made from any integer type. A negative one is an ArgumentError.
struct Count {
  template <std::integral T>
  constexpr Count(T count) : value(static_cast<uint64_t>(count)) {
    if constexpr (std::signed_integral<T>) {
      if (count < 0) {
        detail::throw_negative_count(count);
      }
    }
  }

  uint64_t value;
};

/// A size or position on three axes.
struct Size3 {
  uint64_t x = 1;
  uint64_t y = 1;
  uint64_t z = 1;

  constexpr uint64_t operator[](size_t axis) const {
    return axis == 0 ? x : (axis == 1 ? y : z);
  }
  constexpr uint64_t& operator[](size_t axis) {
    return axis == 0 ? x : (axis == 1 ? y : z);
  }
  friend constexpr bool operator==(const Size3&, const Size3&) = default;
};

/// "(256, 1, 1)".
std::string to_string(const Size3& size);

/// A grid counted in threads. Groups at its edges may be partial.
struct Threads : Size3 {
  constexpr explicit Threads(Count x, Count y = 1, Count z = 1)
      : Size3{x.value, y.value, z.value} {}
  constexpr explicit Threads(const Size3& size) : Size3(size) {}
};

/// A grid counted in whole groups.
struct Groups : Size3 {
  constexpr explicit Groups(Count x, Count y = 1, Count z = 1)
      : Size3{x.value, y.value, z.value} {}
  constexpr explicit Groups(const Size3& size) : Size3(size) {}
};

/// The threads in one group.
struct GroupSize : Size3 {
  constexpr explicit GroupSize(Count x, Count y = 1, Count z = 1)
      : Size3{x.value, y.value, z.value} {}
  constexpr explicit GroupSize(const Size3& size) : Size3(size) {}
};

/// The caller's word that the kernel is right with any group size.
struct AnyGroupSize {};
inline constexpr AnyGroupSize any_group_size;

}  // namespace metalloid
