#include "msl/preprocess/source_text.h"

#include <algorithm>

namespace metalloid::msl::pp {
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
  // Source starts with an ASCII character, so a zero there stands for a mark.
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

std::string to_utf8(std::string_view bytes, Encoding encoding) {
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
    append_utf8(code <= 0x10ffff ? code : 0xfffd, text);
  }
  return text;
}

size_t line_end_length(std::string_view text) {
  if (text.starts_with("\r\n")) {
    return 2;
  }
  return text.starts_with('\n') || text.starts_with('\r') ? 1 : 0;
}

SourceText join_lines(std::string_view rest) {
  SourceText result;
  result.text.reserve(rest.size());
  while (true) {
    const auto plain = static_cast<size_t>(
        std::ranges::find_if(rest,
                             [](char c) { return c == '\\' || c == '\r'; }) -
        rest.begin());
    result.text += rest.substr(0, plain);
    rest.remove_prefix(plain);
    if (rest.empty()) {
      return result;
    }
    if (rest[0] == '\r') {
      result.text += '\n';
      rest.remove_prefix(line_end_length(rest));
      continue;
    }
    const size_t after =
        std::min(rest.find_first_not_of(" \t\f\v", 1), rest.size());
    const size_t line_end = line_end_length(rest.substr(after));
    if (line_end > 0 || after == rest.size()) {
      result.splices.push_back(static_cast<uint32_t>(result.text.size()));
    } else {
      result.text += rest.substr(0, after);
    }
    rest.remove_prefix(after + line_end);
  }
}

}  // namespace

SourceText decode_source(std::string_view bytes) {
  std::string converted;
  if (const Encoding encoding = detect_encoding(bytes);
      encoding.unit_bytes > 1) {
    converted = to_utf8(bytes, encoding);
    bytes = converted;
  }
  if (bytes.starts_with("\xef\xbb\xbf")) {
    bytes.remove_prefix(3);
  }
  return join_lines(bytes);
}

}  // namespace metalloid::msl::pp
