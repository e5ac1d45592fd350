// What the host tells a kernel of its textures and samplers.
#pragma once

namespace __rt {

/// How a channel's bits stand for a number.
enum class Encoding : unsigned {
  unorm,
  snorm,
  unsigned_integer,
  signed_integer,
  real,
};

/// A pixel format. That of a null texture is all zeros.
struct TexelFormat {
  enum : unsigned { srgb = 1U << 12, bgra = 1U << 13 };

  unsigned word;

  static constexpr TexelFormat of(unsigned channels, unsigned bits,
                                  Encoding encoding, unsigned flags = 0) {
    return {channels | bits << 3 | unsigned(encoding) << 9 | flags};
  }
  constexpr unsigned channels() const { return word & 7; }
  constexpr unsigned bits() const { return word >> 3 & 63; }
  constexpr unsigned bytes() const { return channels() * bits() / 8; }
  constexpr Encoding encoding() const { return Encoding(word >> 9 & 7); }
  constexpr bool has(unsigned flag) const { return (word & flag) != 0; }
};

/// The texels of a row lie side by side. A 1D array's layers are its rows, and
/// a 2D array's are its slices.
struct TextureLayout {
  long slice_texels;
  int row_texels;
  unsigned width;
  unsigned height;
  unsigned depth;

  /// A kernel is compiled for these two, and does not read them from the host.
  TexelFormat format;
  unsigned parameter;
};

/// A texture as a kernel holds it.
struct Image {
  TextureLayout layout;
  unsigned char* texels;
};

enum class Filter : unsigned { nearest, linear, bicubic };
enum class Address : unsigned { edge, zero, border, repeat, mirror };
enum class Border : unsigned { transparent_black, opaque_black, opaque_white };

/// A sampler's settings, three bits to each. The defaults are zeros.
struct SamplerState {
  enum Setting : unsigned {
    address_x,
    address_y,
    address_z,
    mag_filter,
    min_filter,
    border,
    counts_pixels,

    /// What a clamp on the level of detail comes to, with only one level.
    always_minifies,
    never_minifies,
  };

  unsigned word;

  constexpr unsigned get(unsigned setting) const {
    return word >> 3 * setting & 7;
  }
  template <class Value>
  constexpr SamplerState with(unsigned setting, Value value) const {
    return {(word & ~(7U << 3 * setting)) | unsigned(value) << 3 * setting};
  }
};

}  // namespace __rt
