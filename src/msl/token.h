#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace metalloid::msl {

enum class TokenKind : uint8_t {
  identifier,
  number,
  string,
  character,
  /// The longest match, so `>>` and `::` are one token, and `[[` is two.
  punctuator,
  /// A `#pragma` or `_Pragma`. Its text is what follows the word "pragma".
  pragma,
  /// A stray character, which is an error only outside skipped text.
  other,
};

/// A place in the user's text. For a token that a macro made, the place where
/// the outermost macro was used; an argument's tokens keep their own.
struct Location {
  uint32_t file = 0;
  uint32_t line = 0;
};

struct Token {
  std::string_view text;
  Location location;
  TokenKind kind = TokenKind::other;

  /// Also set where the token would otherwise merge with the one before it.
  bool follows_space = false;
};

/// Preprocessed source. Moving it keeps its tokens valid.
struct TokenStream {
  std::vector<Token> tokens;

  /// File names, indexed by Location::file.
  std::vector<std::string> files;

  /// One "file:line: warning: ..." for each `#warning`.
  std::vector<std::string> warnings;

  /// The text that the tokens point into.
  std::deque<std::string> storage;
};

}  // namespace metalloid::msl
