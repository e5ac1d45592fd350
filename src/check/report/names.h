#pragma once

#include <string>
#include <string_view>

namespace metalloid::check {

/// Generated names and lines may run to pages. This keeps both their ends.
inline std::string shortened(std::string_view text, size_t max_size = 64) {
  if (text.size() <= max_size) {
    return std::string(text);
  }
  const auto starts_character = [&](size_t at) {
    return at == text.size() || (text[at] & 0xc0) != 0x80;
  };
  size_t head = max_size * 2 / 3;
  size_t tail = text.size() - (max_size - head - 3);
  while (head != 0 && !starts_character(head)) {
    --head;
  }
  while (!starts_character(tail)) {
    ++tail;
  }
  return std::string(text.substr(0, head))
      .append("...")
      .append(text.substr(tail));
}

}  // namespace metalloid::check
