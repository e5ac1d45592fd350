#include "runtime/textures/samplers.h"

#include <cstring>

#include "metalloid/detail/resources.h"
#include "metalloid/error.h"
#include "prelude/entry/textures.h"

namespace metalloid {

// The values of Sampler's enums are those of __rt's.
Sampler::operator Argument() const {
  using State = __rt::SamplerState;
  const Filter minifying = min_filter.value_or(filter);
  State state = State{0}
                    .with(State::mag_filter, filter)
                    .with(State::min_filter, minifying)
                    .with(State::border, border_color)
                    .with(State::counts_pixels, coord);
  bool repeats = false;
  for (unsigned axis = 0; axis < axis_addresses.size(); ++axis) {
    const Address mode = axis_addresses.at(axis).value_or(address);
    state = state.with(State::address_x + axis, mode);
    repeats |= mode == Address::repeat || mode == Address::mirrored_repeat;
  }
  if (coord == Coord::pixel && (repeats || minifying != filter)) {
    throw ArgumentError(
        "[sampler] With pixel coordinates, Metal allows only one filter and "
        "the address modes that clamp. Use normalized coordinates.");
  }
  return bytes_of(detail::SamplerBytes{.state = state.word});
}

namespace detail {

bool holds_sampler(const Argument& argument) {
  const auto* bytes = std::get_if<Bytes>(&argument.value);
  SamplerBytes sampler;
  if (bytes == nullptr || bytes->data.size() != sizeof sampler) {
    return false;
  }
  std::memcpy(&sampler, bytes->data.data(), sizeof sampler);
  return sampler.mark == SamplerBytes::usual_mark;
}

std::span<const std::string_view> names_of(Sampler::Filter /*setting*/) {
  static constexpr std::array<std::string_view, 3> names = {"nearest", "linear",
                                                            "bicubic"};
  return names;
}

std::span<const std::string_view> names_of(Sampler::Address /*setting*/) {
  static constexpr std::array<std::string_view, 5> names = {
      "clamp_to_edge", "clamp_to_zero", "clamp_to_border", "repeat",
      "mirrored_repeat"};
  return names;
}

std::span<const std::string_view> names_of(Sampler::BorderColor /*setting*/) {
  static constexpr std::array<std::string_view, 3> names = {
      "transparent_black", "opaque_black", "opaque_white"};
  return names;
}

std::span<const std::string_view> names_of(Sampler::Coord /*setting*/) {
  static constexpr std::array<std::string_view, 2> names = {"normalized",
                                                            "pixel"};
  return names;
}

}  // namespace detail
}  // namespace metalloid
