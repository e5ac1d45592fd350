#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "metalloid/kernel.h"
#include "metalloid/texture.h"

namespace metalloid::detail {

/// Whether the parameter is a texture or a sampler. Its index is then no
/// buffer's.
bool is_resource(const Kernel& kernel, size_t parameter);

/// The type that the kernel reads or writes, if the parameter is a texture.
std::optional<DType> sample_type(const Kernel& kernel, size_t parameter);

/// Throws an ArgumentError for a name that is no pixel format's.
void check_format_name(std::string_view name);

/// MSL's names for the values of a setting, in the order of its enum.
std::span<const std::string_view> names_of(Sampler::Filter);
std::span<const std::string_view> names_of(Sampler::Address);
std::span<const std::string_view> names_of(Sampler::BorderColor);
std::span<const std::string_view> names_of(Sampler::Coord);

/// Sets it to the value of that name, and says whether there is one.
template <class Setting>
bool set_by_name(Setting& setting, std::string_view name) {
  const std::span<const std::string_view> names = names_of(setting);
  for (size_t value = 0; value < names.size(); ++value) {
    if (names[value] == name) {
      setting = static_cast<Setting>(value);
      return true;
    }
  }
  return false;
}

}  // namespace metalloid::detail
