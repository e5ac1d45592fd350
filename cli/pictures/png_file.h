#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "metalloid/array.h"

namespace metalloid::cli {

/// The samples of a PNG file, in the host's byte order.
struct Picture {
  /// Height, width and channels.
  Shape shape;
  DType dtype = DType::uint8;
  std::vector<std::byte> data;
};

bool names_png(std::string_view path);

/// Always RGBA, of uint8 or uint16, with no gamma applied. It takes memory only
/// for rows that are there. Throws an ArgumentError that starts with `label`.
Picture read_png(const std::string& path, const std::string& label);

/// The file of a picture of uint8 whose channels are grey or RGBA.
std::vector<std::byte> encode_png(const Picture& picture);

}  // namespace metalloid::cli
