#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/checked.h"

namespace metalloid::msl {

/// One specialisation of a kernel's entry point. A back end leaves alone the
/// fields that it has no use for, so that they cause no compile.
struct Variant {
  /// Values of `inline_values`. Any other n is a block of 2^n bytes.
  static constexpr uint8_t by_address = 0;
  static constexpr uint8_t if_small = 1;

  /// The largest referent that `if_small` is chosen for.
  static constexpr uint64_t small_value_bytes = 256;

  /// How each of the first parameters is passed; the rest go by address.
  std::array<uint8_t, 64> inline_values{};

  /// The block size that the compiler must leave registers for; 0 for any.
  uint16_t launch_bound = 0;

  /// Groups may be partial on this many of the first axes.
  uint8_t edge_axes = 0;
  bool is_sliced = false;

  /// Blocks are flat, and threads work out their place in the group.
  bool computes_numbering = false;

  /// Every SIMD group starts with 32 lanes.
  bool has_whole_simdgroups = false;

  /// No writable buffer overlaps another buffer.
  bool is_distinct = false;

  /// Positions need more than 32 bits.
  bool is_wide = false;

  /// No `constant T&` is bound to more than its one value.
  bool copies_references = false;

  /// Each thread is a fiber, on the CPU.
  bool uses_fibers = false;

  /// No access has a guard.
  bool is_unchecked = false;

  /// Bit n is set if parameter n needs no guard, since the launch is proved to
  /// stay within its array.
  uint64_t proved_parameters = 0;

  /// The size of every whole group; zeros for any.
  std::array<uint16_t, 3> group_size{};

  /// The most neighbouring groups whose work one block may do: along x, along
  /// y, and in all. Zeros for one.
  std::array<uint8_t, 3> most_fused{};

  /// The passes that only make code faster are left out.
  bool is_plain = false;

  /// Bit n is set if parameter n's address may be taken for a multiple of 16.
  uint64_t aligned_parameters = 0;

  /// Bit n % 64 is set if an integer at the nth word of the host values may be
  /// taken for a multiple of a power of two. The code says what it has taken.
  uint64_t divisible_integers = 0;

  /// Not 0 for an entry point that another framework launches, whose symbol
  /// ends with it. There, `is_sliced` means that the dispatch is folded.
  uint64_t export_tag = 0;

  void leave_room_for(uint64_t threads) {
    // A GPU hands out registers to this many threads at a time.
    constexpr uint64_t step = 128;
    launch_bound = static_cast<uint16_t>(round_up(threads, step));
  }

  uint8_t passing_of(size_t parameter) const {
    return parameter < inline_values.size() ? inline_values[parameter]
                                            : by_address;
  }

  friend bool operator==(const Variant&, const Variant&) = default;
};

/// Differs whenever the variants do: "edges=1 distinct inline[2]=1".
std::string to_string(const Variant& variant);

/// A CUDA entry point's symbol, which profilers show: "msl_" and the kernel's
/// name with anything but letters and digits replaced.
std::string cuda_symbol(std::string_view kernel, uint64_t export_tag = 0);

}  // namespace metalloid::msl
