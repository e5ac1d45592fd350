#include "cli/option_values.h"

#include <charconv>
#include <limits>
#include <optional>
#include <sstream>

#include "cli/exit_status.h"

namespace metalloid::cli {
namespace {

template <class Integer>
std::optional<Integer> parse_integer(std::string_view text) {
  const bool is_hex = text.starts_with("0x") && !text.starts_with("0x-");
  const char* end = text.data() + text.size();
  Integer value = 0;
  const auto [stop, error] = std::from_chars(text.data() + (is_hex ? 2 : 0),
                                             end, value, is_hex ? 16 : 10);
  return error == std::errc() && stop == end ? std::optional(value)
                                             : std::nullopt;
}

std::optional<double> parse_real(const std::string& text) {
  using Real = std::numeric_limits<double>;
  if (text == "inf" || text == "-inf") {
    return text == "inf" ? Real::infinity() : -Real::infinity();
  }
  if (text == "nan") {
    return Real::quiet_NaN();
  }
  std::istringstream stream(text);
  stream.imbue(std::locale::classic());
  double value = 0;
  return stream >> value && stream.eof() ? std::optional(value) : std::nullopt;
}

}  // namespace

void OptionValue::fail(std::string_view expected) const {
  throw UsageError("[" + option_ + "] '" + text_ + "' is not " +
                   std::string(expected) + ".");
}

std::vector<OptionValue> OptionValue::items() const {
  std::vector<OptionValue> items;
  for (size_t start = 0; start <= text_.size();) {
    const size_t comma = std::min(text_.find(',', start), text_.size());
    std::string item = text_.substr(start, comma - start);
    item.erase(0, item.find_first_not_of(' '));
    item.erase(item.find_last_not_of(' ') + 1);
    // Read as a list, 1,000,000 would be an empty grid.
    if (start > 0 && item.size() == 3 && item[0] == '0' &&
        item.find_first_not_of("0123456789") == std::string::npos) {
      fail("a list, and one number takes no commas. Write 1,000 as 1000");
    }
    items.push_back(part(std::move(item)));
    start = comma + 1;
  }
  return items;
}

uint64_t OptionValue::count() const {
  const auto value = parse_integer<uint64_t>(text_);
  if (!value) {
    fail("a whole number from 0 to 2^64 - 1");
  }
  return *value;
}

std::vector<uint64_t> OptionValue::counts() const {
  std::vector<uint64_t> counts;
  if (!text_.empty()) {
    for (const OptionValue& item : items()) {
      counts.push_back(item.count());
    }
  }
  return counts;
}

Size3 OptionValue::size() const {
  std::vector<uint64_t> axes = counts();
  if (axes.empty() || axes.size() > 3) {
    fail("one to three numbers, as X[,Y,Z]");
  }
  axes.resize(3, 1);
  return {axes[0], axes[1], axes[2]};
}

Number OptionValue::number() const {
  if (text_ == "true" || text_ == "false") {
    return text_ == "true";
  }
  if (const auto value = parse_integer<int64_t>(text_)) {
    return *value;
  }
  if (const auto value = parse_integer<uint64_t>(text_)) {
    return *value;
  }
  if (const auto value = parse_real(text_)) {
    return *value;
  }
  fail("a number, true or false");
}

Numbers OptionValue::numbers() const {
  Numbers numbers;
  for (const OptionValue& item : items()) {
    numbers.push_back(item.number());
  }
  return numbers;
}

size_t OptionValue::choice(const std::vector<std::string_view>& words) const {
  std::string expected = "one of";
  for (size_t i = 0; i < words.size(); ++i) {
    if (text_ == words[i]) {
      return i;
    }
    expected.append(i == 0 ? " " : ", ").append(words[i]);
  }
  fail(expected);
}

std::pair<std::string, OptionValue> OptionValue::assignment() const {
  const size_t equals = text_.find('=');
  if (equals == 0 || equals == std::string::npos) {
    fail("of the form NAME=VALUE");
  }
  return {text_.substr(0, equals), part(text_.substr(equals + 1))};
}

}  // namespace metalloid::cli
