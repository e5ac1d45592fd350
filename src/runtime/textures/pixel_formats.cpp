#include "runtime/textures/pixel_formats.h"

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "base/format.h"
#include "metalloid/detail/resources.h"
#include "metalloid/error.h"
#include "runtime/array_state.h"

namespace metalloid {
namespace detail {
namespace {

using __rt::Encoding;
using __rt::TexelFormat;

struct ChannelKind {
  DType dtype;
  Encoding encoding;
};

constexpr std::array<ChannelKind, 12> channel_kinds = {{
    {DType::uint8, Encoding::unorm},
    {DType::int8, Encoding::snorm},
    {DType::uint16, Encoding::unorm},
    {DType::int16, Encoding::snorm},
    {DType::float16, Encoding::real},
    {DType::float32, Encoding::real},
    {DType::uint8, Encoding::unsigned_integer},
    {DType::uint16, Encoding::unsigned_integer},
    {DType::uint32, Encoding::unsigned_integer},
    {DType::int8, Encoding::signed_integer},
    {DType::int16, Encoding::signed_integer},
    {DType::int32, Encoding::signed_integer},
}};

TexelFormat format_with(const ChannelKind& kind, uint64_t channels) {
  return TexelFormat::of(static_cast<unsigned>(channels),
                         static_cast<unsigned>(8 * size_bytes(kind.dtype)),
                         kind.encoding);
}

std::vector<TexelFormat> all_formats() {
  std::vector<TexelFormat> formats;
  for (const unsigned channels : {1U, 2U, 4U}) {
    for (const ChannelKind& kind : channel_kinds) {
      formats.push_back(format_with(kind, channels));
    }
    formats.push_back(
        TexelFormat::of(channels, 8, Encoding::unorm, TexelFormat::srgb));
  }
  for (const unsigned curve : {0U, unsigned{TexelFormat::srgb}}) {
    formats.push_back(
        TexelFormat::of(4, 8, Encoding::unorm, TexelFormat::bgra | curve));
  }
  return formats;
}

}  // namespace

std::string name_of_format(TexelFormat format) {
  constexpr std::array encodings = {"unorm", "snorm", "uint", "sint", "float"};
  const std::string_view order =
      format.has(TexelFormat::bgra) ? "bgra" : "rgba";
  return formatted("{}{}{}{}", order.substr(0, format.channels()),
                   format.bits(),
                   encodings.at(static_cast<size_t>(format.encoding())),
                   format.has(TexelFormat::srgb) ? "_srgb" : "");
}

TexelFormat format_named(std::string_view name) {
  static const auto& formats = *[] {
    auto* named = new std::map<std::string, TexelFormat, std::less<>>;
    for (const TexelFormat format : all_formats()) {
      named->emplace(name_of_format(format), format);
    }
    return named;
  }();
  const auto found = formats.find(name);
  if (found == formats.end()) {
    throw ArgumentError(formatted(
        "[texture] '{}' is not a pixel format that Metalloid has. Give "
        "bgra8unorm, bgra8unorm_srgb, or r, rg or rgba followed by 8unorm, "
        "8unorm_srgb, 8snorm, 8uint, 8sint, 16unorm, 16snorm, 16uint, 16sint, "
        "16float, 32uint, 32sint or 32float.",
        name));
  }
  return found->second;
}

void check_format_name(std::string_view name) { format_named(name); }

DType channel_type(TexelFormat format) {
  return std::ranges::find_if(channel_kinds,
                              [&](const ChannelKind& kind) {
                                return kind.encoding == format.encoding() &&
                                       8 * size_bytes(kind.dtype) ==
                                           format.bits();
                              })
      ->dtype;
}

bool suits(TexelFormat format, DType sample_type) {
  switch (format.encoding()) {
    case Encoding::unsigned_integer:
      return sample_type == DType::uint16 || sample_type == DType::uint32;
    case Encoding::signed_integer:
      return sample_type == DType::int16 || sample_type == DType::int32;
    default:
      return sample_type == DType::float16 || sample_type == DType::float32;
  }
}

std::optional<TexelFormat> plain_format(DType dtype, uint64_t channels,
                                        DType sample_type) {
  for (const ChannelKind& kind : channel_kinds) {
    const TexelFormat format = format_with(kind, channels);
    if (kind.dtype == dtype && suits(format, sample_type)) {
      return format;
    }
  }
  return std::nullopt;
}

}  // namespace detail

Texture::operator Argument() const {
  detail::ArrayState view = detail::state_of(array);
  view.pixel_format = detail::format_named(format).word;
  return detail::array_of(std::move(view));
}

}  // namespace metalloid
