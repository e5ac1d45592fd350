#include "check/rewrite/tokens.h"

#include <algorithm>
#include <cctype>

#include "check/instrument.h"

namespace metalloid::check::rewrite {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' ||
         c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

size_t token_length(std::string_view text) {
  size_t end = 1;
  if (text[0] == '"' || text[0] == '\'') {
    while (end < text.size() && text[end] != text[0] && text[end] != '\n') {
      end += text[end] == '\\' ? 2 : 1;
    }
    return std::min(end + 1, text.size());
  }
  if (is_digit(text[0]) ||
      (text[0] == '.' && text.size() > 1 && is_digit(text[1]))) {
    while (end < text.size() &&
           (is_word_character(text[end]) || text[end] == '.' ||
            text[end] == '\'' ||
            (is_among(text.substr(end, 1), " + - ") &&
             is_among(text.substr(end - 1, 1), " e E p P ")))) {
      ++end;
    }
    return end;
  }
  if (is_word_character(text[0])) {
    while (end < text.size() && is_word_character(text[end])) {
      ++end;
    }
    return end;
  }
  return text.size() > 1 &&
                 is_among(text.substr(0, 2),
                          " ++ -- += -= *= /= %= &= |= ^= == != <= >= && || "
                          ":: -> ")
             ? 2
             : 1;
}

}  // namespace

bool is_among(std::string_view word, std::string_view words) {
  for (size_t at = words.find(word); !word.empty() && at != std::string::npos;
       at = words.find(word, at + 1)) {
    if (words.substr(0, at).ends_with(' ') &&
        words.substr(at + word.size()).starts_with(' ')) {
      return true;
    }
  }
  return false;
}

std::vector<Token> split(std::string_view text) {
  std::vector<Token> tokens(1);
  bool is_users = false;
  while (!text.empty()) {
    size_t length = 1;
    if (text[0] == '#' || text.starts_with("//")) {
      length = std::min(text.find('\n'), text.size());
      while (length < text.size() && text[length - 1] == '\\') {
        length = std::min(text.find('\n', length + 1), text.size());
      }
      std::string line(text.substr(0, length));
      const size_t quote = line.find('"');
      if (line.starts_with("#line") && quote != std::string::npos) {
        is_users = !is_library_file(line.substr(quote + 1));
        line.insert(quote + 1, file_prefix);
      }
      tokens.back().before += line;
    } else if (std::isspace(static_cast<unsigned char>(text[0])) != 0) {
      tokens.back().before += text[0];
    } else {
      length = token_length(text);
      tokens.back().text = text.substr(0, length);
      tokens.back().is_users = is_users;
      tokens.emplace_back();
    }
    text.remove_prefix(length);
  }
  return tokens;
}

std::string_view TokenEditor::text(size_t at) const {
  return at < tokens_.size() ? tokens_[at].text : "";
}

bool TokenEditor::is_name(size_t at) const {
  const std::string_view word = text(at);
  return !word.empty() && is_word_character(word[0]) && !is_digit(word[0]) &&
         !is_among(word, type_words) && !is_among(word, statement_words);
}

bool TokenEditor::is_integer(size_t at) const {
  const std::string_view word = text(at);
  return !word.empty() && is_digit(word[0]) &&
         (word.starts_with("0x") ||
          word.find_first_of(".eE") == std::string::npos);
}

size_t TokenEditor::partner_of(size_t at) const {
  const bool goes_on = is_among(text(at), " ( [ ");
  for (int depth = 0; at < tokens_.size(); at = goes_on ? at + 1 : at - 1) {
    depth += is_among(text(at), " ( [ ")   ? 1
             : is_among(text(at), " ) ] ") ? -1
                                           : 0;
    if (depth == 0) {
      return at;
    }
  }
  return tokens_.size() - 1;
}

size_t TokenEditor::skip_type(size_t start, size_t end) const {
  size_t at = start + (text(start) == "typename" ? 1 : 0);
  if (is_among(text(at), type_words)) {
    while (is_among(text(at), type_words)) {
      ++at;
    }
    return at;
  }
  while (is_name(at)) {
    ++at;
    for (int angles = 0; at < end && (angles != 0 || text(at) == "<"); ++at) {
      angles += text(at) == "<" ? 1 : text(at) == ">" ? -1 : 0;
    }
    if (text(at) != "::") {
      return at;
    }
    ++at;
  }
  return start;
}

bool TokenEditor::ends_type(size_t at) const {
  return is_name(at) || is_among(text(at), type_words) || text(at) == ">";
}

bool TokenEditor::starts_unevaluated(size_t at) const {
  return is_among(text(at),
                  " decltype sizeof __attribute__ alignas constexpr ") &&
         text(at + 1) == "(";
}

bool TokenEditor::ends_operand(size_t at) const {
  if (text(at) != ")") {
    return is_name(at) || is_integer(at) || text(at) == "]";
  }
  const size_t open = partner_of(at);
  const bool is_call = is_name(open - 1) || text(open - 1) == ">" ||
                       is_among(text(open - 1), type_words) ||
                       text(open - 1) == "sizeof";
  return !is_among(text(open - 1), " if for while switch constexpr ") &&
         (is_call || (open + 2 != at && !is_among(text(at - 1), " * & > ") &&
                      !is_among(text(at - 1), type_words)));
}

}  // namespace metalloid::check::rewrite
