#include "msl/preprocess/source_text.h"

#include <algorithm>

#include "base/text_encoding.h"

namespace metalloid::msl::pp {
namespace {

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
  return join_lines(as_utf8(bytes));
}

}  // namespace metalloid::msl::pp
