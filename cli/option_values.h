#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "metalloid/argument.h"
#include "metalloid/grid.h"

namespace metalloid::cli {

/// The text given to an option, or a part of it. Each reading throws a
/// UsageError that names the option.
class OptionValue {
 public:
  OptionValue(std::string_view option, std::string text)
      : option_(option), text_(std::move(text)) {}

  const std::string& text() const { return text_; }

  uint64_t count() const;

  /// Counts between commas; none for empty text.
  std::vector<uint64_t> counts() const;
  Size3 size() const;

  /// Integers, decimals, true, false, inf or nan, between commas.
  Numbers numbers() const;

  /// The index of the text among `words`.
  size_t choice(const std::vector<std::string_view>& words) const;

  /// The two sides of NAME=VALUE.
  std::pair<std::string, OptionValue> assignment() const;

  OptionValue part(std::string text) const {
    return {option_, std::move(text)};
  }

  [[noreturn]] void fail(std::string_view expected) const;

 private:
  Number number() const;
  std::vector<OptionValue> items() const;

  std::string option_;
  std::string text_;
};

}  // namespace metalloid::cli
