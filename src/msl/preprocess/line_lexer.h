#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "msl/token.h"

namespace metalloid::msl::pp {

/// Splits decoded text into tokens, and knows where its lines end. It never
/// fails: what is malformed becomes a token of the kind `other`. A digraph is
/// given the spelling of the token that it stands for.
class LineLexer {
 public:
  explicit LineLexer(std::string_view text,
                     std::span<const uint32_t> splices = {})
      : text_(text), splices_(splices) {}

  /// Both skip blanks and comments, and say whether a token follows.
  bool find_token();
  bool find_token_on_line();

  /// These need a token to have been found.
  bool at_line_start() const { return at_line_start_; }
  char peek() const { return text_[position_]; }
  Token take();

  /// Takes `<name>` or `"name"`, in which nothing is an escape or a comment.
  std::optional<std::string_view> take_header_name();

  /// For the raw string just taken: its text with continued lines restored,
  /// if it has any.
  std::optional<std::string> unspliced(std::string_view raw_string) const;

  /// The line of the file that the lexer has reached, from 1.
  uint32_t line();

 private:
  char at(size_t position) const {
    return position < text_.size() ? text_[position] : '\0';
  }
  bool skip_comment();
  size_t wide_blank_length(size_t position) const;
  void advance_over_lines(size_t end);
  TokenKind scan();
  TokenKind scan_word();
  void scan_identifier();
  void scan_number();
  TokenKind scan_quoted();
  TokenKind scan_raw_string();
  size_t punctuator_length() const;
  std::string_view take_digraph();

  std::string_view text_;
  std::span<const uint32_t> splices_;
  size_t position_ = 0;
  uint32_t newlines_ = 0;
  uint32_t splices_passed_ = 0;
  bool at_line_start_ = true;
  bool after_space_ = false;
};

}  // namespace metalloid::msl::pp
