// Loads, stores and conversions of texels. A kernel is compiled for its
// textures' formats, so each branch on one folds away. Nothing here may touch
// memory outside the texture, since those accesses have no guards.

/// A call that outlives the folding is an error of the launch.
extern "C" void __msl_atomic_on_other_format(unsigned parameter);

namespace __ml {

using __rt::Encoding;
using __rt::Image;
using __rt::TexelFormat;

inline bool contains(const Image& image, uint3 at) {
  return (at.x < image.layout.width) & (at.y < image.layout.height) &
         (at.z < image.layout.depth);
}

template <class Word>
Word* texel_at(const Image& image, uint3 at) {
  return (Word*)image.texels +
         (int(at.z) * image.layout.slice_texels +
          long(int(at.y)) * image.layout.row_texels + int(at.x));
}

/// Each channel's bits, in the order of memory.
inline uint4 load_channels(const Image& image, uint3 at) {
  const TexelFormat format = image.layout.format;
  const uint bytes = format.bytes();
  uint4 words = 0;
  if (bytes == 1) {
    words.x = *texel_at<uchar>(image, at);
  } else if (bytes == 2) {
    words.x = *texel_at<ushort>(image, at);
  } else if (bytes == 4) {
    words.x = *texel_at<uint>(image, at);
  } else if (bytes == 8) {
    words.xy = *texel_at<uint2>(image, at);
  } else if (bytes == 16) {
    words = *texel_at<uint4>(image, at);
  }
  if (format.bits() == 8) {
    return words.xxxx >> uint4{0, 8, 16, 24} & 0xff;
  }
  return format.bits() == 16 ? words.xxyy >> uint4{0, 16, 0, 16} & 0xffff
                             : words;
}

inline void store_channels(const Image& image, uint3 at, uint4 channels) {
  const TexelFormat format = image.layout.format;
  const uint bytes = format.bytes();
  uint4 words = channels;
  if (format.bits() == 8) {
    const uint4 parts = (channels & 0xff) << uint4{0, 8, 16, 24};
    words.x = parts.x | parts.y | parts.z | parts.w;
  } else if (format.bits() == 16) {
    words.xy = (channels.xz & 0xffff) | channels.yw << 16;
  }
  if (bytes == 1) {
    *texel_at<uchar>(image, at) = uchar(words.x);
  } else if (bytes == 2) {
    *texel_at<ushort>(image, at) = ushort(words.x);
  } else if (bytes == 4) {
    *texel_at<uint>(image, at) = words.x;
  } else if (bytes == 8) {
    *texel_at<uint2>(image, at) = words.xy;
  } else if (bytes == 16) {
    *texel_at<uint4>(image, at) = words;
  }
}

/// The type in which a texture of T converts and filters.
template <class T>
using wide_t = choose_t<one_of<T, float, half>, float,
                        choose_t<one_of<T, int, short>, int, uint>>;

inline uint highest_level(TexelFormat format) {
  const Encoding encoding = format.encoding();
  const bool has_sign =
      encoding == Encoding::snorm || encoding == Encoding::signed_integer;
  return ~0U >> (32 - format.bits() + has_sign);
}

inline int4 with_signs(uint4 channels, TexelFormat format) {
  const int unused = 32 - format.bits();
  return int4(channels) << unused >> unused;
}

inline float4 decode_reals(uint4 channels, TexelFormat format) {
  if (format.encoding() == Encoding::real) {
    return format.bits() == 32 ? as_type<float4>(channels)
                               : float4(as_type<half4>(ushort4(channels)));
  }
  // With this reciprocal the highest level of 7, 8, 15 or 16 bits is exactly 1.
  const float step = 1.0f / float(highest_level(format));
  if (format.encoding() == Encoding::snorm) {
    return metal::max(float4(with_signs(channels, format)) * step, -1.0f);
  }
  const float4 color = float4(int4(channels)) * step;
  return format.has(TexelFormat::srgb) ? from_srgb(color) : color;
}

inline uint4 encode_reals(float4 color, TexelFormat format) {
  if (format.encoding() == Encoding::real) {
    return format.bits() == 32 ? as_type<uint4>(color)
                               : uint4(as_type<ushort4>(half4(color)));
  }
  const float lowest = format.encoding() == Encoding::snorm ? -1.0f : 0.0f;
  color = metal::clamp(metal::select(color, float4(0), metal::isnan(color)),
                       lowest, 1.0f);
  if (format.has(TexelFormat::srgb)) {
    color = to_srgb(color);
  }
  return uint4(int4(metal::rint(color * float(highest_level(format)))));
}

/// What a texel outside the texture reads as.
template <class W>
vec<W, 4> blank(TexelFormat format) {
  return {0, 0, 0, W(format.channels() != 4)};
}

/// The texel is inside the texture.
template <class W>
vec<W, 4> load_texel(const Image& image, uint3 at) {
  const TexelFormat format = image.layout.format;
  const uint4 channels = load_channels(image, at);
  vec<W, 4> color;
  if constexpr (one_of<W, float>) {
    color = decode_reals(channels, format);
  } else if constexpr (one_of<W, int>) {
    color = with_signs(channels, format);
  } else {
    color = channels;
  }
  if (format.channels() != 4) {
    color.w = 1;
  }
  return format.has(TexelFormat::bgra) ? color.zyxw : color;
}

template <class T>
vec<T, 4> narrowed(vec<wide_t<T>, 4> color) {
  if constexpr (one_of<T, short, ushort>) {
    color = metal::clamp(color, vec<wide_t<T>, 4>(lowest<T>),
                         vec<wide_t<T>, 4>(highest<T>));
  }
  return vec<T, 4>(color);
}

template <class T>
vec<T, 4> read_texel(const Image& image, uint3 at, uint lod) {
  return narrowed<T>(contains(image, at) & (lod == 0)
                         ? load_texel<wide_t<T>>(image, at)
                         : blank<wide_t<T>>(image.layout.format));
}

template <class W>
void write_texel(const Image& image, uint3 at, uint lod, vec<W, 4> color) {
  const TexelFormat format = image.layout.format;
  if (format.has(TexelFormat::bgra)) {
    color = color.zyxw;
  }
  uint4 channels;
  if constexpr (one_of<W, float>) {
    channels = encode_reals(color, format);
  } else if constexpr (one_of<W, int>) {
    const int4 most = int(highest_level(format));
    channels = uint4(metal::clamp(color, ~most, most));
  } else {
    channels = metal::min(color, uint4(highest_level(format)));
  }
  if (contains(image, at) & (lod == 0)) {
    store_channels(image, at, channels);
  }
}

/// `operation` takes the texel's Cell, and gives its old value.
template <class T, class Operation>
vec<T, 4> update_texel(const Image& image, uint3 at, Operation operation) {
  static_assert(one_of<T, int, uint>,
                "atomic operations need a texture of int or uint");
  const TexelFormat format = image.layout.format;
  if (format.word != 0 && (format.channels() != 1 || format.bits() != 32)) {
    __msl_atomic_on_other_format(image.layout.parameter);
  }
  T old = 0;
  if (contains(image, at)) {
    old = operation(Cell<T>{texel_at<T>(image, at)});
  }
  return {old, 0, 0, 1};
}

}  // namespace __ml
