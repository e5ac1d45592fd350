#pragma once

#include <bitset>
#include <deque>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "msl/preprocess/output.h"

namespace metalloid::msl::pp {

/// A token on its way through macro expansion.
struct MacroToken : Token {
  /// It named a macro inside that macro's own expansion, and so never expands.
  bool is_painted = false;

  /// Stands for an empty argument, and for the end of the input.
  bool is_nothing() const { return text.empty() && kind == TokenKind::other; }
  bool is(std::string_view spelling) const {
    return text == spelling && kind != TokenKind::pragma;
  }
};

using Tokens = std::vector<MacroToken>;
using TokenSpan = std::span<const MacroToken>;

/// The tokens as text, with one space wherever they had any.
std::string spell(TokenSpan tokens);

/// `text` as a string literal.
std::string quote(std::string_view text);

/// What is between a string literal's quotes, with \" and \\ undone.
std::string unquote(std::string_view literal);

/// One item of a macro's replacement list.
struct Replacement {
  enum class Kind : uint8_t { token, parameter, va_opt };

  Token token;

  /// A parameter's position, or how many items after a `__VA_OPT__` are in it.
  uint32_t number = 0;
  Kind kind = Kind::token;
  bool is_stringized = false;
  bool is_pasted_left = false;
  bool is_pasted_right = false;
};

struct Macro {
  enum class Kind : uint8_t { object, function, line, file, counter, query };

  std::string_view name;
  std::vector<Replacement> body;

  /// Counts the variadic one.
  uint32_t parameter_count = 0;
  Kind kind = Kind::object;
  bool is_variadic = false;
  bool is_expanding = false;
};

/// Reads what follows `#define`, which is at `location`.
Macro parse_macro(TokenSpan line, Location location, const Output& output);

/// The macros in force. A Macro stays valid after it is replaced or removed,
/// since a directive may do either among that macro's own arguments.
class MacroTable {
 public:
  void define(Macro macro);
  void undefine(std::string_view name);

  Macro* find(std::string_view name) const {
    if (!may_exist_[signature(name)]) {
      return nullptr;
    }
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second;
  }

  /// `#pragma push_macro` and `#pragma pop_macro`.
  void push(const std::string& name);
  void pop(const std::string& name);

 private:
  static constexpr size_t kSignatures = 1 << 14;

  // Most identifiers are not macros, and this spares hashing them.
  static size_t signature(std::string_view name) {
    const size_t first = static_cast<unsigned char>(name.front());
    const size_t last = static_cast<unsigned char>(name.back());
    return (first * 131 + last + name.size() * 1543) % kSignatures;
  }

  std::deque<Macro> all_;
  std::unordered_map<std::string_view, Macro*> by_name_;
  std::unordered_map<std::string, std::vector<Macro*>> pushed_;
  std::bitset<kSignatures> may_exist_;
};

}  // namespace metalloid::msl::pp
