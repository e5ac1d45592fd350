#include "runtime/textures/texture_layouts.h"

#include <array>
#include <cstdlib>
#include <limits>

#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/detail/resources.h"
#include "runtime/rules/misfits.h"
#include "runtime/textures/pixel_formats.h"
#include "runtime/textures/samplers.h"

namespace metalloid::detail {
namespace {

// Twice an extent, a mirrored texture's period, has to fit in an int.
constexpr uint64_t max_extent = (uint64_t{1} << 30) - 1;

struct TextureAxes {
  size_t count;
  const char* names;
};

/// By msl::Resource.
constexpr std::array<TextureAxes, 6> texture_axes = {{
    {1, "width"},
    {2, "layers, width"},
    {2, "height, width"},
    {3, "layers, height, width"},
    {3, "depth, height, width"},
    {1, "width"},
}};

const char* dtypes_for(DType sample_type) {
  switch (sample_type) {
    case DType::int16:
    case DType::int32:
      return "int8, int16 or int32";
    case DType::uint16:
    case DType::uint32:
      return "uint8, uint16 or uint32";
    default:
      return "float32, float16, or 8- or 16-bit integers, which are normalised";
  }
}

const msl::EntryParameter& declared_at(const KernelState& kernel,
                                       size_t index) {
  return kernel.source.entry.parameters[kernel.positions[index]];
}

class TextureFitter {
 public:
  TextureFitter(const KernelState& kernel, size_t index,
                const ArrayState& array)
      : kernel_(kernel),
        index_(index),
        array_(array),
        sample_type_(sample_type_of(declared_at(kernel, index))),
        axes_(texture_axes.at(
            static_cast<size_t>(resource_of(declared_at(kernel, index))
                                    .value_or(msl::Resource::texture2d)))) {}

  __rt::TextureLayout layout() const {
    const uint64_t channels = count_channels();
    const __rt::TexelFormat format = format_of(channels);
    check_strides(channels, format);
    return {.slice_texels = stride(2) / static_cast<int64_t>(channels),
            .row_texels =
                static_cast<int>(stride(1) / static_cast<int64_t>(channels)),
            .width = extent(0),
            .height = extent(1),
            .depth = extent(2),
            .format = format,
            .parameter = 0};
  }

 private:
  [[noreturn]] void refuse(const std::string& rest) const {
    argument_misfit(kernel_, index_, rest).refuse();
  }

  /// Axes count from x.
  unsigned extent(size_t axis) const {
    return axis < axes_.count
               ? static_cast<unsigned>(array_.shape[axes_.count - 1 - axis])
               : 1;
  }

  /// In elements. That of an axis with one texel plays no part.
  int64_t stride(size_t axis) const {
    return extent(axis) > 1 ? array_.strides[axes_.count - 1 - axis] : 0;
  }

  uint64_t count_channels() const {
    const Shape& shape = array_.shape;
    if (shape.size() != axes_.count && shape.size() != axes_.count + 1) {
      refuse(formatted("has shape {0}. Give ({1}) or ({1}, channels).",
                       to_string(shape), axes_.names));
    }
    const uint64_t channels = shape.size() == axes_.count ? 1 : shape.back();
    if (channels != 1 && channels != 2 && channels != 4) {
      refuse(formatted(
          "has shape {}, and so {}. Give ({}, channels) with 1, 2 or 4{}.",
          to_string(shape), count_of(channels, "channel"), axes_.names,
          channels == 3 ? ": Metal has no format of three, so add a fourth"
                        : ""));
    }
    for (const uint64_t length : shape) {
      if (length == 0 || length > max_extent) {
        refuse(formatted("has shape {}. Give from 1 to {} texels on each axis.",
                         to_string(shape), with_commas(max_extent)));
      }
    }
    return channels;
  }

  __rt::TexelFormat format_of(uint64_t channels) const {
    const auto plain = plain_format(array_.dtype, channels, sample_type_);
    if (array_.pixel_format == 0) {
      if (!plain) {
        refuse(
            formatted("is an array of {}, which no texture of {} has. Give "
                      "{}.",
                      name_of(array_.dtype), msl_name_of(sample_type_),
                      dtypes_for(sample_type_)));
      }
      return *plain;
    }
    const __rt::TexelFormat format = {array_.pixel_format};
    if (channel_type(format) != array_.dtype || format.channels() != channels) {
      refuse(formatted(
          "has {} of {}, but the format {} has {} of {}. Give such an array.",
          count_of(channels, "channel"), name_of(array_.dtype),
          name_of_format(format), format.channels(),
          name_of(channel_type(format))));
    }
    if (!suits(format, sample_type_)) {
      refuse(
          formatted("has the format {}, which no texture of {} has. Give {}.",
                    name_of_format(format), msl_name_of(sample_type_),
                    plain ? name_of_format(*plain) : dtypes_for(sample_type_)));
    }
    return format;
  }

  void check_strides(uint64_t channels, __rt::TexelFormat format) const {
    const auto texel = static_cast<int64_t>(channels);
    if ((channels > 1 && array_.strides.back() != 1) ||
        (extent(0) > 1 && stride(0) != texel) || stride(1) % texel != 0 ||
        stride(2) % texel != 0 ||
        std::abs(stride(1) / texel) > std::numeric_limits<int>::max()) {
      refuse(formatted(
          "has shape {} and strides {}, but a row's texels must lie side by "
          "side, and rows a whole number of texels apart. Give a contiguous "
          "copy.",
          to_string(array_.shape), describe_strides(array_.strides)));
    }
    if (reinterpret_cast<uintptr_t>(array_.data) % format.bytes() != 0) {
      refuse(formatted(
          "does not start at a multiple of its texels' {} bytes. Give a copy.",
          format.bytes()));
    }
  }

  const KernelState& kernel_;
  size_t index_;
  const ArrayState& array_;
  DType sample_type_;
  TextureAxes axes_;
};

}  // namespace

__rt::TextureLayout texture_layout(const KernelState& kernel, size_t index,
                                   const ArrayState& array) {
  return TextureFitter(kernel, index, array).layout();
}

std::vector<uint32_t> states_of(const msl::Entry& entry,
                                const backend::Launch& launch) {
  std::vector<uint32_t> states(entry.parameters.size());
  for (size_t position = 0; position < states.size(); ++position) {
    const msl::EntryParameter& parameter = entry.parameters[position];
    if (is_texture(parameter)) {
      states[position] =
          static_cast<const __rt::TextureLayout*>(
              launch.bindings[layout_position(entry, position)].address)
              ->format.word;
    } else if (is_sampler(parameter)) {
      states[position] =
          static_cast<const SamplerBytes*>(launch.bindings[position].address)
              ->state;
    }
  }
  return states;
}

uint64_t texture_parameters(const msl::Entry& entry) {
  uint64_t bits = 0;
  const size_t count = std::min<size_t>(entry.parameters.size(), 64);
  for (size_t position = 0; position < count; ++position) {
    bits |= uint64_t{is_texture(entry.parameters[position])} << position;
  }
  return bits;
}

bool is_resource(const Kernel& kernel, size_t parameter) {
  const KernelState& state = *Access::state(kernel);
  return state.takes_resources &&
         msl::is_resource(declared_at(state, parameter));
}

std::optional<DType> sample_type(const Kernel& kernel, size_t parameter) {
  const auto& declared = declared_at(*Access::state(kernel), parameter);
  return is_texture(declared) ? std::optional(sample_type_of(declared))
                              : std::nullopt;
}

}  // namespace metalloid::detail
