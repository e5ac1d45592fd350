#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "compiler/entry.h"
#include "prelude/entry/textures.h"

/// Textures and samplers among an entry's parameters.
///
/// A texture is a buffer of texels, and a `constant __rt::TextureLayout&` that
/// the source does not show. The layouts follow the declared parameters, in the
/// order of their textures. A sampler is a reference to its state. So guards,
/// the checker and the targets see only buffers.
namespace metalloid::msl {

enum class Resource : uint8_t {
  texture1d,
  texture1d_array,
  texture2d,
  texture2d_array,
  texture3d,
  texture_buffer,
  sampler,
  layout,
};

/// A resource has one Field, which is named for its class, as no field of a
/// record can be. A texture's has the type that the kernel reads.
inline constexpr std::array<std::string_view, 8> resource_classes = {
    "metal::texture1d",       "metal::texture1d_array", "metal::texture2d",
    "metal::texture2d_array", "metal::texture3d",       "metal::texture_buffer",
    "metal::sampler",         "__rt::TextureLayout"};

/// The constant that has a state for each parameter of the entry: a texture's
/// format, a sampler's settings, or 0. No function constant has such a name.
inline constexpr std::string_view resource_states = "resource states";

inline void make_resource(EntryParameter& parameter, Resource resource,
                          DType dtype = DType::uint32) {
  parameter.fields = {
      {.name = std::string(resource_classes[static_cast<size_t>(resource)]),
       .dtype = dtype}};
}

inline std::optional<Resource> resource_of(const EntryParameter& parameter) {
  const auto* found =
      parameter.fields.size() == 1
          ? std::ranges::find(resource_classes, parameter.fields[0].name)
          : resource_classes.end();
  if (found == resource_classes.end()) {
    return std::nullopt;
  }
  return static_cast<Resource>(found - resource_classes.begin());
}

inline bool is_resource(const EntryParameter& parameter) {
  return resource_of(parameter).has_value();
}

inline bool is_texture(const EntryParameter& parameter) {
  return resource_of(parameter).value_or(Resource::layout) < Resource::sampler;
}

inline bool is_sampler(const EntryParameter& parameter) {
  return resource_of(parameter) == Resource::sampler;
}

/// Whether it has a `[[buffer(index)]]`, given or implied.
inline bool has_buffer_slot(const EntryParameter& parameter) {
  return is_buffer(parameter) && !is_resource(parameter);
}

inline DType sample_type_of(const EntryParameter& texture) {
  return texture.fields[0].dtype;
}

inline size_t layout_position(const Entry& entry, size_t texture) {
  const auto& all = entry.parameters;
  return all.size() -
         std::count_if(all.begin() + static_cast<ptrdiff_t>(texture), all.end(),
                       is_texture);
}

/// The state that a parameter is compiled for until a launch says otherwise.
inline uint32_t likeliest_state(const EntryParameter& parameter) {
  using __rt::Encoding;
  if (!is_texture(parameter) || !parameter.type.is_enabled) {
    return 0;
  }
  switch (sample_type_of(parameter)) {
    case DType::int16:
    case DType::int32:
      return __rt::TexelFormat::of(1, 32, Encoding::signed_integer).word;
    case DType::uint16:
    case DType::uint32:
      return __rt::TexelFormat::of(1, 32, Encoding::unsigned_integer).word;
    default:
      return __rt::TexelFormat::of(4, 8, Encoding::unorm).word;
  }
}

}  // namespace metalloid::msl
