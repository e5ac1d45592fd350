#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "metalloid/argument.h"

namespace metalloid {

/// An array for a texture parameter, where its dtype and shape do not say
/// enough. Any other array goes straight to such a parameter.
struct Texture {
  Array array;

  /// Metal's name in lower case: "bgra8unorm", "rgba8unorm_srgb", "rg16float".
  std::string format;

  /// An unknown format is an ArgumentError.
  operator Argument() const;
};

/// What a `sampler` parameter is given. The defaults are Metal's.
struct Sampler {
  enum class Filter : uint8_t { nearest, linear, bicubic };
  enum class Address : uint8_t {
    clamp_to_edge,
    clamp_to_zero,
    clamp_to_border,
    repeat,
    mirrored_repeat,
  };
  enum class BorderColor : uint8_t {
    transparent_black,
    opaque_black,
    opaque_white,
  };
  enum class Coord : uint8_t { normalized, pixel };

  Filter filter = Filter::nearest;

  /// In place of `filter`, where the kernel asks for a level above 0.
  std::optional<Filter> min_filter = std::nullopt;
  Address address = Address::clamp_to_edge;

  /// In place of `address`, along x, y and z.
  std::array<std::optional<Address>, 3> axis_addresses = {};
  BorderColor border_color = BorderColor::transparent_black;
  Coord coord = Coord::normalized;

  /// Settings that Metal does not allow together are an ArgumentError.
  operator Argument() const;
};

}  // namespace metalloid
