#include "msl/preprocess/line_lexer.h"

#include <algorithm>
#include <array>

namespace metalloid::msl::pp {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

constexpr bool is_digit(int c) { return c >= '0' && c <= '9'; }

constexpr auto kWordBytes = [] {
  std::array<bool, 256> table{};
  for (int c = 0; c < 256; ++c) {
    table[c] = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
               is_digit(c) || c == '_' || c == '$' || c >= 0x80;
  }
  return table;
}();

bool is_word(char c) { return kWordBytes[static_cast<unsigned char>(c)]; }

bool is_encoding_prefix(std::string_view word) {
  return word.empty() || word == "u8" || word == "u" || word == "U" ||
         word == "L";
}

}  // namespace

bool LineLexer::find_token() {
  while (!find_token_on_line()) {
    if (position_ == text_.size()) {
      return false;
    }
    ++position_;
    ++newlines_;
    at_line_start_ = true;
    after_space_ = true;
  }
  return true;
}

bool LineLexer::find_token_on_line() {
  while (position_ < text_.size()) {
    const char c = text_[position_];
    if (c == ' ' || c == '\t' || c == '\f' || c == '\v' || c == '\r') {
      ++position_;
    } else if (const size_t length = wide_blank_length(position_)) {
      position_ += length;
    } else if (c != '/' || !skip_comment()) {
      return c != '\n';
    }
    after_space_ = true;
  }
  return false;
}

// Pasting from a web page leaves no-break spaces; joining files leaves marks.
size_t LineLexer::wide_blank_length(size_t position) const {
  if (static_cast<unsigned char>(text_[position]) < 0x80) {
    return 0;
  }
  const std::string_view rest = text_.substr(position);
  if (rest.starts_with("\xc2\xa0")) {
    return 2;
  }
  return rest.starts_with("\xef\xbb\xbf") ? 3 : 0;
}

bool LineLexer::skip_comment() {
  if (at(position_ + 1) == '/') {
    position_ = std::min(text_.find('\n', position_), text_.size());
    return true;
  }
  const size_t close =
      at(position_ + 1) == '*' ? text_.find("*/", position_ + 2) : kNotFound;
  if (close == kNotFound) {
    return false;
  }
  advance_over_lines(close + 2);
  return true;
}

void LineLexer::advance_over_lines(size_t end) {
  newlines_ += static_cast<uint32_t>(
      std::ranges::count(text_.substr(position_, end - position_), '\n'));
  position_ = end;
}

uint32_t LineLexer::line() {
  while (splices_passed_ < splices_.size() &&
         splices_[splices_passed_] <= position_) {
    ++splices_passed_;
  }
  return 1 + newlines_ + splices_passed_;
}

Token LineLexer::take() {
  Token token{.location = {.line = line()}, .follows_space = after_space_};
  at_line_start_ = false;
  after_space_ = false;
  token.text = take_digraph();
  if (!token.text.empty()) {
    token.kind = TokenKind::punctuator;
    return token;
  }
  const size_t start = position_;
  token.kind = scan();
  token.text = text_.substr(start, position_ - start);
  return token;
}

std::string_view LineLexer::take_digraph() {
  const char c = peek();
  if (c != '<' && c != '%' && c != ':') {
    return {};
  }
  static constexpr std::array<std::array<std::string_view, 2>, 6> kDigraphs{
      {{"%:%:", "##"},
       {"%:", "#"},
       {"<%", "{"},
       {"%>", "}"},
       {"<:", "["},
       {":>", "]"}}};
  const std::string_view rest = text_.substr(position_);
  if (rest.starts_with("<::") && at(position_ + 3) != ':' &&
      at(position_ + 3) != '>') {
    return {};
  }
  for (const auto& [digraph, meaning] : kDigraphs) {
    if (rest.starts_with(digraph)) {
      position_ += digraph.size();
      return meaning;
    }
  }
  return {};
}

TokenKind LineLexer::scan() {
  const char c = peek();
  if (is_digit(c) || (c == '.' && is_digit(at(position_ + 1)))) {
    scan_number();
    return TokenKind::number;
  }
  if (is_word(c)) {
    return scan_word();
  }
  if (c == '"' || c == '\'') {
    return scan_quoted();
  }
  if (c == '/' && at(position_ + 1) == '*') {
    advance_over_lines(text_.size());
    return TokenKind::other;
  }
  const size_t length = punctuator_length();
  position_ += std::max<size_t>(length, 1);
  return length > 0 ? TokenKind::punctuator : TokenKind::other;
}

TokenKind LineLexer::scan_word() {
  const size_t start = position_;
  scan_identifier();
  const char next = at(position_);
  if (next == '"' || next == '\'') {
    const std::string_view word = text_.substr(start, position_ - start);
    if (is_encoding_prefix(word)) {
      return scan_quoted();
    }
    if (next == '"' && word.ends_with('R') &&
        is_encoding_prefix(word.substr(0, word.size() - 1))) {
      return scan_raw_string();
    }
  }
  return TokenKind::identifier;
}

void LineLexer::scan_identifier() {
  size_t end = position_;
  while (is_word(at(end)) && wide_blank_length(end) == 0) {
    ++end;
  }
  position_ = std::max(end, position_ + 1);
}

void LineLexer::scan_number() {
  while (true) {
    const char lowered = static_cast<char>(text_[position_++] | 0x20);
    const char c = at(position_);
    const bool continues =
        (is_word(c) && wide_blank_length(position_) == 0) || c == '.' ||
        (c == '\'' && is_word(at(position_ + 1))) ||
        ((c == '+' || c == '-') && (lowered == 'e' || lowered == 'p'));
    if (!continues) {
      return;
    }
  }
}

TokenKind LineLexer::scan_quoted() {
  const char quote = text_[position_++];
  while (position_ < text_.size() && peek() != '\n') {
    const char c = text_[position_++];
    if (c == quote) {
      // Any other word after a literal is a macro, as in "name"SUFFIX.
      if (at(position_) == '_' && at(position_ + 1) != '_') {
        scan_identifier();
      }
      return quote == '"' ? TokenKind::string : TokenKind::character;
    }
    if (c == '\\' && position_ < text_.size() && peek() != '\n') {
      ++position_;
    }
  }
  return TokenKind::other;
}

TokenKind LineLexer::scan_raw_string() {
  constexpr size_t kLongestDelimiter = 16;
  const std::string_view head =
      text_.substr(position_ + 1, kLongestDelimiter + 1);
  const size_t open = head.find_first_of("() \\\t\n");
  if (open == kNotFound || head[open] != '(') {
    scan_quoted();
    return TokenKind::other;
  }
  std::string closer = ")";
  closer.append(head.substr(0, open)).push_back('"');
  const size_t close = text_.find(closer, position_ + open + 2);
  advance_over_lines(close == kNotFound ? text_.size() : close + closer.size());
  return close == kNotFound ? TokenKind::other : TokenKind::string;
}

size_t LineLexer::punctuator_length() const {
  const char first = peek();
  const char second = at(position_ + 1);
  const char third = at(position_ + 2);
  switch (first) {
    case '(':
    case ')':
    case '[':
    case ']':
    case '{':
    case '}':
    case ',':
    case ';':
    case '?':
    case '~':
      return 1;
    case '<':
    case '>':
      if (second == first) {
        return third == '=' ? 3 : 2;
      }
      return second == '=' ? 2 : 1;
    case '-':
      if (second == '>') {
        return third == '*' ? 3 : 2;
      }
      [[fallthrough]];
    case '+':
    case '&':
    case '|':
      return second == first || second == '=' ? 2 : 1;
    case '*':
    case '/':
    case '%':
    case '^':
    case '!':
    case '=':
      return second == '=' ? 2 : 1;
    case ':':
    case '#':
      return second == first ? 2 : 1;
    case '.':
      if (second == '.' && third == '.') {
        return 3;
      }
      return second == '*' ? 2 : 1;
    default:
      return 0;
  }
}

std::optional<std::string_view> LineLexer::take_header_name() {
  if (peek() != '<' && peek() != '"') {
    return std::nullopt;
  }
  const size_t close =
      text_.find_first_of(peek() == '<' ? ">\n" : "\"\n", position_ + 1);
  if (close == kNotFound || text_[close] == '\n') {
    return std::nullopt;
  }
  const std::string_view name = text_.substr(position_, close + 1 - position_);
  position_ = close + 1;
  return name;
}

std::optional<std::string> LineLexer::unspliced(
    std::string_view raw_string) const {
  size_t from = position_ - raw_string.size();
  const size_t body = from + raw_string.find('(');
  std::string text;
  for (auto splice = std::ranges::upper_bound(splices_, body);
       splice != splices_.end() && *splice < position_; ++splice) {
    text.append(text_.substr(from, *splice - from)).append("\\\n");
    from = *splice;
  }
  if (text.empty()) {
    return std::nullopt;
  }
  return text.append(text_.substr(from, position_ - from));
}

}  // namespace metalloid::msl::pp
