#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "metalloid/dtype.h"
#include "prelude/entry/textures.h"

namespace metalloid::detail {

/// An unknown name is an ArgumentError.
__rt::TexelFormat format_named(std::string_view name);
std::string name_of_format(__rt::TexelFormat format);

/// The dtype of an array in this format.
DType channel_type(__rt::TexelFormat format);

/// Whether a texture of this type can have the format.
bool suits(__rt::TexelFormat format, DType sample_type);

/// What an array means to a texture of this type, if anything.
std::optional<__rt::TexelFormat> plain_format(DType dtype, uint64_t channels,
                                              DType sample_type);

}  // namespace metalloid::detail
