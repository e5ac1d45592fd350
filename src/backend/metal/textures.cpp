#include "backend/metal/textures.h"

#include <array>

#include "base/format.h"
#include "metalloid/error.h"

namespace metalloid::backend::metal {
namespace {

using __rt::Encoding;
using __rt::TexelFormat;
using msl::Resource;
using Setting = std::pair<Method<void(UInteger)>, UInteger>;

constexpr uint64_t max_side = 16384;
constexpr uint64_t max_depth_or_layers = 2048;
constexpr int max_blit_row_texels = 32767;

/// The formats of one size are numbered in a row: unorm, its sRGB form, snorm,
/// uint, sint and float. Those of 32 bits start at uint.
UInteger pixel_format_of(TexelFormat format) {
  constexpr UInteger uint_place = 3;
  constexpr std::array<std::array<UInteger, 3>, 3> rows = {{
      {PixelFormatR8Unorm, PixelFormatR16Unorm,
       PixelFormatR32Uint - uint_place},
      {PixelFormatRG8Unorm, PixelFormatRG16Unorm,
       PixelFormatRG32Uint - uint_place},
      {PixelFormatRGBA8Unorm, PixelFormatRGBA16Unorm,
       PixelFormatRGBA32Uint - uint_place},
  }};
  const UInteger first =
      format.has(TexelFormat::bgra)
          ? PixelFormatBGRA8Unorm
          : rows.at(format.channels() / 2).at(format.bits() / 16);
  return format.encoding() == Encoding::unorm
             ? first + (format.has(TexelFormat::srgb) ? 1 : 0)
             : first + 1 + static_cast<UInteger>(format.encoding());
}

Resource kind_of(const msl::EntryParameter& texture) {
  return resource_of(texture).value_or(Resource::texture2d);
}

std::pair<uintptr_t, uintptr_t> span_of(const Binding& binding) {
  const uintptr_t start =
      reinterpret_cast<uintptr_t>(binding.address) - binding.lead_bytes;
  return {start, start + binding.bounds_bytes};
}

}  // namespace

LaunchResources::LaunchResources(const msl::Entry& entry, const Launch& launch,
                                 Id device, const Buffers& buffers)
    : entry_(entry), launch_(launch), device_(device) {
  for (size_t position = 0; position < entry.parameters.size(); ++position) {
    const msl::EntryParameter& parameter = entry.parameters[position];
    const Binding& binding = launch.bindings[position];
    if (parameter.type.is_enabled && is_sampler(parameter)) {
      const auto* state = static_cast<__rt::SamplerState*>(binding.address);
      samplers_.push_back({&parameter, make_sampler(parameter, *state)});
    } else if (parameter.type.is_enabled && is_texture(parameter)) {
      const auto& layout = *static_cast<const __rt::TextureLayout*>(
          launch.bindings[layout_position(entry, position)].address);
      check_texture(position, layout);
      Region region = buffers.find(
          static_cast<std::byte*>(binding.address) - binding.lead_bytes,
          binding.bounds_bytes);
      region.offset_bytes += binding.lead_bytes;
      textures_.push_back({&parameter, make_texture(parameter, layout),
                           std::move(region), layout});
    }
  }
}

void LaunchResources::refuse(const msl::EntryParameter& parameter,
                             const std::string& rest) const {
  throw ArgumentError(formatted("[launch] '{}' of '{}' {}",
                                parameter.declaration, entry_.name, rest));
}

void LaunchResources::check_texture(size_t position,
                                    const __rt::TextureLayout& layout) const {
  const msl::EntryParameter& parameter = entry_.parameters[position];
  const Resource kind = kind_of(parameter);
  if (kind == Resource::texture_buffer) {
    refuse(parameter,
           "is a texture buffer, which Metalloid cannot bind on Metal. Use a "
           "texture1d, or the device \"cpu\".");
  }
  const uint64_t widest =
      kind == Resource::texture3d ? max_depth_or_layers : max_side;
  const uint64_t tallest =
      kind == Resource::texture1d_array ? max_depth_or_layers : widest;
  if (layout.width > widest || layout.height > tallest ||
      layout.depth > max_depth_or_layers) {
    refuse(parameter,
           formatted("has {} x {} x {} texels, but the limit of Metal is {} x "
                     "{} x {}. Work in smaller pieces.",
                     layout.width, layout.height, layout.depth, widest, tallest,
                     max_depth_or_layers));
  }
  const auto [start, end] = span_of(launch_.bindings[position]);
  for (size_t index = 0; index < entry_.parameters.size(); ++index) {
    const msl::EntryParameter& other = entry_.parameters[index];
    const auto [other_start, other_end] = span_of(launch_.bindings[index]);
    if (index != position && parameter.is_written && other.is_written &&
        is_buffer(other) && start < other_end && other_start < end) {
      refuse(parameter,
             formatted("overlaps '{}', and both are written. On Metal a "
                       "texture is a copy, so give it memory of its own.",
                       other.name));
    }
  }
}

Object LaunchResources::make_texture(const msl::EntryParameter& parameter,
                                     const __rt::TextureLayout& layout) const {
  constexpr std::array types = {TextureType1D, TextureType1DArray,
                                TextureType2D, TextureType2DArray,
                                TextureType3D};
  const Resource kind = kind_of(parameter);
  const bool has_row_layers = kind == Resource::texture1d_array;
  const bool is_volume = kind == Resource::texture3d;
  const UInteger format = pixel_format_of(layout.format);
  UInteger usage = TextureUsageShaderRead;
  if (!parameter.type.is_const) {
    usage |= TextureUsageShaderWrite;
    if (entry_.traits.atomics &&
        (format == PixelFormatR32Uint || format == PixelFormatR32Sint)) {
      usage |= TextureUsageShaderAtomic;
    }
  }
  const Object descriptor = new_instance("MTLTextureDescriptor");
  for (const auto& [setter, value] : std::initializer_list<Setting>{
           {set_texture_type, types.at(static_cast<size_t>(kind))},
           {set_pixel_format, format},
           {set_width, layout.width},
           {set_height, has_row_layers ? 1 : layout.height},
           {set_depth, is_volume ? layout.depth : 1},
           {set_array_length, has_row_layers ? layout.height
                              : is_volume    ? 1
                                             : layout.depth},
           {set_storage_mode, StorageModePrivate},
           {set_usage, usage}}) {
    send(descriptor.get(), setter, value);
  }
  Object texture = adopted(send(device_, new_texture, descriptor.get()));
  if (!texture) {
    throw DeviceError(
        formatted("[launch] Metal cannot make the texture '{}' of '{}'. Free "
                  "some arrays.",
                  parameter.name, entry_.name));
  }
  return texture;
}

Object LaunchResources::make_sampler(const msl::EntryParameter& parameter,
                                     __rt::SamplerState state) const {
  using State = __rt::SamplerState;
  // In the order of __rt's enums.
  constexpr std::array filters = {SamplerMinMagFilterNearest,
                                  SamplerMinMagFilterLinear};
  constexpr std::array modes = {
      SamplerAddressModeClampToEdge, SamplerAddressModeClampToZero,
      SamplerAddressModeClampToBorderColor, SamplerAddressModeRepeat,
      SamplerAddressModeMirrorRepeat};
  constexpr std::array borders = {SamplerBorderColorTransparentBlack,
                                  SamplerBorderColorOpaqueBlack,
                                  SamplerBorderColorOpaqueWhite};
  if (std::max(state.get(State::mag_filter), state.get(State::min_filter)) >=
      filters.size()) {
    refuse(parameter,
           "is bicubic, which on Metal only a sampler in the source can be. "
           "Declare it constexpr, or give another filter.");
  }
  const Object descriptor = new_instance("MTLSamplerDescriptor");
  for (const auto& [setter, value] : std::initializer_list<Setting>{
           {set_mag_filter, filters.at(state.get(State::mag_filter))},
           {set_min_filter, filters.at(state.get(State::min_filter))},
           {set_s_address, modes.at(state.get(State::address_x))},
           {set_t_address, modes.at(state.get(State::address_y))},
           {set_r_address, modes.at(state.get(State::address_z))},
           {set_border_color, borders.at(state.get(State::border))}}) {
    send(descriptor.get(), setter, value);
  }
  send(descriptor.get(), set_normalized_coordinates,
       state.get(State::counts_pixels) == 0);
  Object sampler = adopted(send(device_, new_sampler, descriptor.get()));
  if (!sampler) {
    throw DeviceError(formatted(
        "[launch] Metal cannot make the sampler '{}' of '{}'. Use fewer.",
        parameter.name, entry_.name));
  }
  return sampler;
}

std::vector<LaunchResources::Band> LaunchResources::bands_of(
    const Bound& texture) {
  const __rt::TextureLayout& layout = texture.layout;
  const Resource kind = kind_of(*texture.parameter);
  const int64_t texel_bytes = layout.format.bytes();
  const bool has_row_layers = kind == Resource::texture1d_array;
  const bool takes_slices = !has_row_layers &&
                            layout.row_texels <= max_blit_row_texels &&
                            layout.row_texels >= static_cast<int>(layout.width);
  const unsigned rows = takes_slices ? layout.height : 1;
  const int64_t row_texels =
      takes_slices ? int64_t{layout.row_texels} : layout.width;
  std::vector<Band> bands;
  for (unsigned z = 0; z < layout.depth; ++z) {
    for (unsigned y = 0; y < layout.height; y += rows) {
      const int64_t first =
          z * layout.slice_texels + int64_t{y} * layout.row_texels;
      const bool is_volume = kind == Resource::texture3d;
      bands.push_back(
          {.offset_bytes = texture.region.offset_bytes +
                           static_cast<UInteger>(first * texel_bytes),
           .row_bytes = static_cast<UInteger>(row_texels * texel_bytes),
           .size = {layout.width, rows, 1},
           .layer = has_row_layers ? y : (is_volume ? 0 : z),
           .origin = {0, has_row_layers ? 0 : y, is_volume ? z : 0}});
    }
  }
  return bands;
}

// A written texture is copied in too, since the kernel may skip some texels.
void LaunchResources::copy_in(Commands& commands) const {
  for (const Bound& texture : textures_) {
    Id buffer = commands.keep(texture.region);
    commands.resources.push_back(texture.object);
    for (const Band& band : bands_of(texture)) {
      send(commands.encoder, copy_to_texture, buffer, band.offset_bytes,
           band.row_bytes, 0, band.size, texture.object.get(), band.layer, 0,
           band.origin);
    }
  }
}

void LaunchResources::copy_out(Commands& commands) const {
  for (const Bound& texture : textures_) {
    if (!texture.parameter->is_written) {
      continue;
    }
    Id buffer = commands.keep(texture.region);
    commands.resources.push_back(texture.object);
    for (const Band& band : bands_of(texture)) {
      send(commands.encoder, copy_from_texture, texture.object.get(),
           band.layer, 0, band.origin, band.size, buffer, band.offset_bytes,
           band.row_bytes, 0);
    }
  }
}

void LaunchResources::bind(Commands& commands) const {
  for (const auto& [all, setter] : {std::pair(&textures_, set_texture),
                                    std::pair(&samplers_, set_sampler)}) {
    for (const Bound& each : *all) {
      commands.resources.push_back(each.object);
      send(commands.encoder, setter, each.object.get(), each.parameter->index);
    }
  }
}

}  // namespace metalloid::backend::metal
