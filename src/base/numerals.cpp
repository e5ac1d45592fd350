#include "base/numerals.h"

#include <charconv>

#include "base/format.h"

namespace metalloid {

std::string with_commas(uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t end = text.size(); end > 3; end -= 3) {
    text.insert(end - 3, 1, ',');
  }
  return text;
}

std::string count_of(uint64_t number, std::string_view noun) {
  return formatted("{} {}{}", with_commas(number), noun,
                   number == 1 ? "" : "s");
}

std::optional<uint64_t> parse_unsigned(std::string_view text, int base) {
  uint64_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number, base);
  if (error != std::errc() || stop != end) {
    return std::nullopt;
  }
  return number;
}

}  // namespace metalloid
