// Textures and samplers, and the blits between a texture and a buffer.
#include <cstring>

#include "metal/double/objects.h"

namespace metal_double {
namespace {

using __rt::Encoding;
using __rt::TexelFormat;

struct Settings : Object {
  std::map<std::string, uint64_t> values;
};

/// By MTLPixelFormat.
std::map<uint64_t, TexelFormat> pixel_formats() {
  std::map<uint64_t, TexelFormat> formats;
  const auto add = [&](unsigned bits, Encoding encoding,
                       std::array<uint64_t, 3> r_rg_rgba, unsigned flags = 0) {
    for (unsigned i = 0; i < 3; ++i) {
      formats[r_rg_rgba[i]] = TexelFormat::of(1U << i, bits, encoding, flags);
    }
  };
  add(8, Encoding::unorm, {10, 30, 70});
  add(8, Encoding::unorm, {11, 31, 71}, TexelFormat::srgb);
  add(8, Encoding::snorm, {12, 32, 72});
  add(8, Encoding::unsigned_integer, {13, 33, 73});
  add(8, Encoding::signed_integer, {14, 34, 74});
  add(16, Encoding::unorm, {20, 60, 110});
  add(16, Encoding::snorm, {22, 62, 112});
  add(16, Encoding::unsigned_integer, {23, 63, 113});
  add(16, Encoding::signed_integer, {24, 64, 114});
  add(16, Encoding::real, {25, 65, 115});
  add(32, Encoding::unsigned_integer, {53, 103, 123});
  add(32, Encoding::signed_integer, {54, 104, 124});
  add(32, Encoding::real, {55, 105, 125});
  formats[80] = {formats[70].word | TexelFormat::bgra};
  formats[81] = {formats[71].word | TexelFormat::bgra};
  return formats;
}

Id new_texture(Gpu& /*gpu*/, Arguments& in) {
  const auto& values = get<Settings>(in.next()).values;
  const uint64_t type = values.at("setTextureType:");
  const uint64_t width = values.at("setWidth:");
  const uint64_t height = values.at("setHeight:");
  const uint64_t depth = values.at("setDepth:");
  const uint64_t layers = values.at("setArrayLength:");
  require((type > 1 || height == 1) && (type == 7 || depth == 1) &&
              (type == 1 || type == 3 || layers == 1),
          "a texture has only the axes of its type");
  require(std::max(width, height) <= (type == 7 ? 2048 : 16384) &&
              std::max(depth, layers) <= 2048,
          "a texture must be within the limits");
  auto& texture = make<Texture>();
  texture.type = type;
  texture.usage = values.at("setUsage:");
  const auto rows = static_cast<unsigned>(type == 1 ? layers : height);
  texture.layout = {.slice_texels = static_cast<int64_t>(width * rows),
                    .row_texels = static_cast<int>(width),
                    .width = static_cast<unsigned>(width),
                    .height = rows,
                    .depth = static_cast<unsigned>(type == 3 ? layers : depth),
                    .format = pixel_formats().at(values.at("setPixelFormat:")),
                    .parameter = 0};
  texture.bytes.assign(
      width * height * depth * layers * texture.layout.format.bytes(),
      std::byte{0xcd});
  return texture.id;
}

Id new_sampler(Gpu& /*gpu*/, Arguments& in) {
  using __rt::Address;
  using State = __rt::SamplerState;
  const auto& values = get<Settings>(in.next()).values;
  const std::map<uint64_t, Address> modes = {{0, Address::edge},
                                             {2, Address::repeat},
                                             {3, Address::mirror},
                                             {4, Address::zero},
                                             {5, Address::border}};
  auto& sampler = make<Sampler>();
  sampler.state =
      State{0}
          .with(State::mag_filter, values.at("setMagFilter:"))
          .with(State::min_filter, values.at("setMinFilter:"))
          .with(State::address_x, modes.at(values.at("setSAddressMode:")))
          .with(State::address_y, modes.at(values.at("setTAddressMode:")))
          .with(State::address_z, modes.at(values.at("setRAddressMode:")))
          .with(State::border, values.at("setBorderColor:"))
          .with(State::counts_pixels,
                (values.at("setNormalizedCoordinates:") & 0xff) == 0);
  return sampler.id;
}

}  // namespace

void TextureBlit::run(bool is_to_texture) const {
  const __rt::TextureLayout& layout = texture->layout;
  const uint64_t texel = layout.format.bytes();
  const uint64_t bytes = size.width * texel;
  const uint64_t type = texture->type;
  require((type == 1 || type == 3 || layer == 0) &&
              (type == 7 || origin.depth == 0) &&
              (type > 1 || origin.height + size.height == 1),
          "a blit uses only the axes of the texture's type");
  const uint64_t y = origin.height + (type == 1 ? layer : 0);
  const uint64_t z = origin.depth + (type == 3 ? layer : 0);
  require(size.depth == 1 && origin.width + size.width <= layout.width &&
              y + size.height <= layout.height && z < layout.depth,
          "a blit must be inside its texture");
  require(offset % texel == 0 && row_bytes % texel == 0 && row_bytes >= bytes &&
              row_bytes <= 32767 * texel,
          "a blit's rows are whole texels, and at most 32,767 apart");
  require(offset + (size.height - 1) * row_bytes + bytes <= buffer->length,
          "a blit must be inside its buffer");
  for (uint64_t row = 0; row < size.height; ++row) {
    std::byte* theirs = buffer->data + offset + row * row_bytes;
    std::byte* own =
        &texture->bytes[((z * layout.height + y + row) * layout.width +
                         origin.width) *
                        texel];
    std::memcpy(is_to_texture ? own : theirs, is_to_texture ? theirs : own,
                bytes);
  }
}

void add_texture_methods() {
  for (const char* name : {"MTLTextureDescriptor", "MTLSamplerDescriptor"}) {
    add_class(name, [] { return make<Settings>().id; });
  }
  for (const char* setter :
       {"setTextureType:", "setPixelFormat:", "setWidth:", "setHeight:",
        "setDepth:", "setArrayLength:", "setStorageMode:", "setUsage:",
        "setMagFilter:", "setMinFilter:", "setSAddressMode:",
        "setTAddressMode:", "setRAddressMode:", "setBorderColor:",
        "setNormalizedCoordinates:"}) {
    method<Settings>(setter, [setter](auto& self, Arguments& in) {
      self.values[setter] = in.next();
    });
  }
  method<Gpu>("newTextureWithDescriptor:", new_texture);
  method<Gpu>("newSamplerStateWithDescriptor:", new_sampler);
}

}  // namespace metal_double
