#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace metalloid::check::rewrite {

struct Token {
  /// Space and directives, then what is inserted.
  std::string before;
  std::string_view text;
  std::string after;
  bool is_users = false;
};

inline constexpr std::string_view type_words =
    " bool char short int long float double void signed unsigned const "
    "volatile auto uchar ushort uint ulong half bfloat size_t __restrict ";
inline constexpr std::string_view statement_words =
    " return else do case default goto break continue using typedef static "
    "extern constexpr static_assert template struct class union enum "
    "namespace operator if for while switch sizeof decltype alignas ";

/// `words` has a space before and after each word.
bool is_among(std::string_view word, std::string_view words);

/// Comments occur only in the prelude, whose tokens are left as they are.
std::vector<Token> split(std::string_view text);

/// What the rewriters ask of the tokens. Past either end, a token is empty.
class TokenEditor {
 public:
  explicit TokenEditor(std::vector<Token>& tokens) : tokens_(tokens) {}

 protected:
  std::string_view text(size_t at) const;
  bool is_name(size_t at) const;
  bool is_integer(size_t at) const;

  /// The other bracket of a pair, looking forwards or backwards.
  size_t partner_of(size_t at) const;

  /// Past a type such as `const metal::vec<T, 4>`, or `start` if there is none.
  size_t skip_type(size_t start, size_t end) const;
  bool ends_type(size_t at) const;

  /// Whether this is a word such as `sizeof`, before brackets that never run.
  bool starts_unevaluated(size_t at) const;

  /// Whether an operand ends here. A lone name in brackets may be a cast.
  bool ends_operand(size_t at) const;

  std::vector<Token>& tokens_;
};

}  // namespace metalloid::check::rewrite
