#include "check/report/source_lines.h"

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/numerals.h"
#include "base/text_encoding.h"

namespace metalloid::check {
namespace {

/// Follows `#line 12` and `#line 12 "file"`.
void step_past(std::string_view text, SourceLine& line) {
  ++line.line;
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  if (!text.starts_with("#line ")) {
    return;
  }
  const auto number = parse_unsigned(text.substr(6, text.find(' ', 6) - 6));
  line.line = static_cast<uint32_t>(number.value_or(line.line));
  const size_t open = text.find('"');
  if (open != text.rfind('"')) {
    line.file = text.substr(open + 1, text.rfind('"') - open - 1);
  }
}

}  // namespace

SourceLines::SourceLines(const backend::KernelSource& source) {
  if (source.text != nullptr) {
    add({source.text->file_name, 1}, source.text->text);
  }
}

void SourceLines::add(SourceLine line, std::string_view text) {
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    std::string_view part = text.substr(0, end);
    part = part.substr(0, part.find_last_not_of(" \t") + 1);
    files_.insert(line.file);
    lines_[line] = part;
    order_.push_back(line);
    step_past(part, line);
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : text.substr(0, 1).size());
  }
}

const std::string& SourceLines::text_of(const SourceLine& line) {
  std::error_code ignored;
  if (files_.insert(line.file).second &&
      std::filesystem::is_regular_file(line.file, ignored)) {
    add({line.file, 1}, as_utf8(read_file(line.file).value_or("")));
  }
  return lines_[line];
}

std::vector<std::string> SourceLines::declaration_at(const SourceLine& line) {
  text_of(line);
  const auto code_at = [&](auto place) {
    const std::string& text = lines_[*place];
    return text.substr(0, text.find("//"));
  };
  auto place = std::ranges::find(order_, line);
  while (place != order_.end() && place != order_.begin() &&
         code_at(place - 1).find_first_of(";}") == std::string::npos) {
    --place;
  }
  std::vector<std::string> texts;
  for (ptrdiff_t depth = 0; place != order_.end(); ++place) {
    texts.push_back(lines_[*place]);
    const std::string code = code_at(place);
    const ptrdiff_t ends = std::ranges::count(code, '}');
    depth += std::ranges::count(code, '{') - ends;
    if (ends != 0 && depth <= 0) {
      break;
    }
  }
  return texts;
}

}  // namespace metalloid::check
