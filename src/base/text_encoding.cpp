#include "base/text_encoding.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace metalloid {
namespace {

using namespace std::string_view_literals;

struct Encoding {
  size_t unit_bytes = 1;
  bool big_endian = false;
};

Encoding detect_encoding(std::string_view bytes) {
  if (bytes.size() < 2) {
    return {};
  }
  if (bytes.starts_with("\0\0\xfe\xff"sv)) {
    return {4, true};
  }
  if (bytes.starts_with("\xff\xfe\0\0"sv)) {
    return {4, false};
  }
  // Text starts with an ASCII character, so a zero there stands for a mark.
  if (bytes.starts_with("\xfe\xff") || bytes[0] == '\0') {
    return {2, true};
  }
  if (bytes.starts_with("\xff\xfe") || bytes[1] == '\0') {
    return {2, false};
  }
  return {};
}

uint32_t read_unit(std::string_view bytes, Encoding encoding) {
  uint32_t unit = 0;
  for (size_t i = 0; i < encoding.unit_bytes; ++i) {
    const size_t at = encoding.big_endian ? i : encoding.unit_bytes - 1 - i;
    unit = unit << 8 | static_cast<unsigned char>(bytes[at]);
  }
  return unit;
}

bool is_character(uint32_t code) {
  return code <= 0x10ffff && code >> 11 != 0xd800 >> 11;
}

void append_utf8(uint32_t code, std::string& text) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int trailing = 1 + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text += static_cast<char>(0xff80U >> trailing | code >> 6 * trailing);
  for (int i = trailing - 1; i >= 0; --i) {
    text += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
  }
}

std::string from_wide_units(std::string_view bytes, Encoding encoding) {
  std::string text;
  while (bytes.size() >= encoding.unit_bytes) {
    uint32_t code = read_unit(bytes, encoding);
    bytes.remove_prefix(encoding.unit_bytes);
    if (code >> 10 == 0xd800 >> 10 && bytes.size() >= encoding.unit_bytes) {
      const uint32_t low = read_unit(bytes, encoding);
      if (low >> 10 == 0xdc00 >> 10) {
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
        bytes.remove_prefix(encoding.unit_bytes);
      }
    }
    append_utf8(is_character(code) ? code : 0xfffd, text);
  }
  return text;
}

/// The length of the UTF-8 sequence of several bytes that leads, or 0.
size_t sequence_length(std::string_view bytes) {
  constexpr std::array<uint32_t, 5> least_code = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(bytes[0]);
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > std::min<size_t>(bytes.size(), 4)) {
    return 0;
  }
  uint32_t code = lead & 0x7fU >> length;
  for (const unsigned char byte : bytes.substr(1, length - 1)) {
    if (byte >> 6 != 2) {
      return 0;
    }
    code = code << 6 | (byte & 0x3fU);
  }
  return code >= least_code[length] && is_character(code) ? length : 0;
}

std::string from_bytes(std::string_view bytes) {
  const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const size_t length =
        is_ascii(bytes[0])
            ? std::ranges::find_if_not(bytes, is_ascii) - bytes.begin()
            : sequence_length(bytes);
    if (length > 0) {
      text += bytes.substr(0, length);
    } else {
      append_utf8(static_cast<unsigned char>(bytes[0]), text);
    }
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

}  // namespace

std::string as_utf8(std::string_view bytes) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  const Encoding encoding = detect_encoding(bytes);
  std::string text = encoding.unit_bytes > 1 ? from_wide_units(bytes, encoding)
                                             : from_bytes(bytes);
  text.erase(0, text.starts_with(mark) ? mark.size() : 0);
  return text;
}

}  // namespace metalloid
