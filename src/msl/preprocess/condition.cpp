#include "msl/preprocess/condition.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/format.h"

namespace metalloid::msl::pp {
namespace {

struct Value {
  uint64_t bits = 0;
  bool is_unsigned = false;

  int64_t as_signed() const { return static_cast<int64_t>(bits); }
  bool is_negative() const { return !is_unsigned && as_signed() < 0; }
};

Value truth(bool value) { return {value ? 1U : 0U}; }

bool is_among(std::string_view word,
              std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string_view operator_spelling(std::string_view text) {
  static constexpr std::array<std::array<std::string_view, 2>, 8> kWords{
      {{"and", "&&"},
       {"or", "||"},
       {"not", "!"},
       {"not_eq", "!="},
       {"bitand", "&"},
       {"bitor", "|"},
       {"xor", "^"},
       {"compl", "~"}}};
  for (const auto& [word, symbol] : kWords) {
    if (text == word) {
      return symbol;
    }
  }
  return text;
}

/// Zero for what is not a binary operator.
int precedence(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, int>, 18> kLevels{
      {{"||", 1},
       {"&&", 2},
       {"|", 3},
       {"^", 4},
       {"&", 5},
       {"==", 6},
       {"!=", 6},
       {"<", 7},
       {">", 7},
       {"<=", 7},
       {">=", 7},
       {"<<", 8},
       {">>", 8},
       {"+", 9},
       {"-", 9},
       {"*", 10},
       {"/", 10},
       {"%", 10}}};
  for (const auto& [symbol, level] : kLevels) {
    if (text == symbol) {
      return level;
    }
  }
  return 0;
}

Value shift(Value value, Value amount, bool leftwards) {
  if (amount.is_negative()) {
    amount.bits = -amount.bits;
    leftwards = !leftwards;
  }
  const uint64_t fill = !leftwards && value.is_negative() ? ~uint64_t{0} : 0;
  if (amount.bits >= 64) {
    return {fill, value.is_unsigned};
  }
  return {leftwards ? value.bits << amount.bits
                    : ((value.bits ^ fill) >> amount.bits) ^ fill,
          value.is_unsigned};
}

bool is_less(Value a, Value b) {
  return a.is_unsigned || b.is_unsigned ? a.bits < b.bits
                                        : a.as_signed() < b.as_signed();
}

uint64_t quotient(Value a, Value b) {
  if (b.bits == 0) {
    return 0;
  }
  if (a.is_unsigned || b.is_unsigned) {
    return a.bits / b.bits;
  }
  return b.as_signed() == -1
             ? -a.bits
             : static_cast<uint64_t>(a.as_signed() / b.as_signed());
}

uint64_t arithmetic(char operation, Value a, Value b) {
  switch (operation) {
    case '|':
      return a.bits | b.bits;
    case '^':
      return a.bits ^ b.bits;
    case '&':
      return a.bits & b.bits;
    case '+':
      return a.bits + b.bits;
    case '-':
      return a.bits - b.bits;
    case '*':
      return a.bits * b.bits;
    case '/':
      return quotient(a, b);
    default:
      return a.bits - quotient(a, b) * b.bits;
  }
}

Value apply(std::string_view operation, Value a, Value b) {
  if (operation == "||") {
    return truth(a.bits != 0 || b.bits != 0);
  }
  if (operation == "&&") {
    return truth(a.bits != 0 && b.bits != 0);
  }
  if (operation == "==" || operation == "!=") {
    return truth((a.bits == b.bits) == (operation == "=="));
  }
  if (operation == "<" || operation == ">=") {
    return truth(is_less(a, b) == (operation == "<"));
  }
  if (operation == ">" || operation == "<=") {
    return truth(is_less(b, a) == (operation == ">"));
  }
  if (operation == "<<" || operation == ">>") {
    return shift(a, b, operation == "<<");
  }
  return {arithmetic(operation[0], a, b), a.is_unsigned || b.is_unsigned};
}

/// `is_live` is false where short-circuiting makes dividing by zero harmless.
class Evaluator {
 public:
  Evaluator(TokenSpan tokens, Location location, const Output& output)
      : rest_(tokens), location_(location), output_(output) {}

  bool evaluate() {
    const Value value = list(true);
    if (!rest_.empty()) {
      fail_expecting("an operator");
    }
    return value.bits != 0;
  }

 private:
  [[noreturn]] void fail_expecting(std::string_view what) const {
    output_.fail(
        location_,
        formatted("#if expects {} {}", what,
                  rest_.empty() ? "at the end of the line"
                                : formatted("before '{}'", rest_[0].text)));
  }

  std::string_view peek() const {
    return rest_.empty() ? "" : operator_spelling(rest_[0].text);
  }

  bool accept(std::string_view text) {
    if (peek() != text) {
      return false;
    }
    rest_ = rest_.subspan(1);
    return true;
  }

  void expect(std::string_view text) {
    if (!accept(text)) {
      fail_expecting(formatted("'{}'", text));
    }
  }

  Value nested(Value (Evaluator::*parse)(bool), bool is_live) {
    output_.check(++depth_, kNesting, location_);
    const Value value = (this->*parse)(is_live);
    --depth_;
    return value;
  }

  Value list(bool is_live) {
    Value value = conditional(is_live);
    while (accept(",")) {
      value = conditional(is_live);
    }
    return value;
  }

  Value conditional(bool is_live) {
    const Value test = binary(1, is_live);
    if (!accept("?")) {
      return test;
    }
    const bool holds = test.bits != 0;
    const Value yes = nested(&Evaluator::list, is_live && holds);
    expect(":");
    const Value no = nested(&Evaluator::conditional, is_live && !holds);
    return {holds ? yes.bits : no.bits, yes.is_unsigned || no.is_unsigned};
  }

  Value binary(int lowest, bool is_live) {
    Value left = unary(is_live);
    while (precedence(peek()) >= lowest) {
      const std::string_view operation = peek();
      accept(operation);
      const bool is_decided = operation == (left.bits != 0 ? "||" : "&&");
      const Value right =
          binary(precedence(operation) + 1, is_live && !is_decided);
      if (is_live && right.bits == 0 && is_among(operation, {"/", "%"})) {
        output_.fail(location_, "#if divides by zero");
      }
      left = apply(operation, left, right);
    }
    return left;
  }

  Value unary(bool is_live) {
    if (accept("(")) {
      const Value value = nested(&Evaluator::list, is_live);
      expect(")");
      return value;
    }
    const std::string_view operation = peek();
    if (!is_among(operation, {"!", "~", "-", "+"})) {
      return primary();
    }
    accept(operation);
    const Value value = nested(&Evaluator::unary, is_live);
    switch (operation[0]) {
      case '!':
        return truth(value.bits == 0);
      case '~':
        return {~value.bits, value.is_unsigned};
      case '-':
        return {-value.bits, value.is_unsigned};
      default:
        return value;
    }
  }

  Value primary() {
    const TokenKind kind = rest_.empty() ? TokenKind::other : rest_[0].kind;
    const std::string_view text = peek();
    if (kind != TokenKind::number && kind != TokenKind::character &&
        (kind != TokenKind::identifier || text != rest_[0].text)) {
      fail_expecting("a value");
    }
    accept(text);
    if (kind == TokenKind::identifier) {
      return truth(text == "true");
    }
    return kind == TokenKind::number ? integer(text) : character(text);
  }

  Value integer(std::string_view text) const {
    std::string digits;
    for (const char c : text) {
      if (c != '\'') {
        digits += c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
      }
    }
    int base = digits[0] == '0' ? 8 : 10;
    if (digits.starts_with("0x") || digits.starts_with("0b")) {
      base = digits[1] == 'x' ? 16 : 2;
      digits.erase(0, 2);
    }
    uint64_t bits = 0;
    const char* end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, bits, base);
    const std::string_view suffix(stop, end);
    if (error != std::errc() ||
        !is_among(suffix, {"", "u", "l", "ll", "ul", "ull", "lu", "llu"})) {
      output_.fail(location_,
                   formatted("in #if, '{}' is not a 64-bit integer", text));
    }
    return {bits,
            suffix.find('u') != std::string_view::npos || bits >> 63 != 0};
  }

  Value character(std::string_view text) const {
    const size_t open = text.find('\'');
    const std::string_view body = text.substr(open + 1, text.size() - open - 2);
    uint64_t code = body.empty() ? 0 : static_cast<unsigned char>(body.back());
    bool is_valid = body.size() == 1;
    if (body.size() >= 2 && body[0] == '\\') {
      constexpr std::string_view kEscapes = "abfnrtv\\'\"?";
      constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"?";
      if (const size_t index = kEscapes.find(body[1]);
          index != std::string_view::npos) {
        code = static_cast<unsigned char>(kMeanings[index]);
        is_valid = body.size() == 2;
      } else {
        const bool is_hex = body[1] == 'x' || body[1] == 'u' || body[1] == 'U';
        const char* end = body.data() + body.size();
        const auto [stop, error] = std::from_chars(
            body.data() + (is_hex ? 2 : 1), end, code, is_hex ? 16 : 8);
        is_valid = error == std::errc() && stop == end;
      }
    }
    if (!is_valid) {
      output_.fail(location_,
                   formatted("in #if, {} is not one character", text));
    }
    // A plain char is signed.
    return {open == 0 ? ((code & 0xff) ^ 0x80) - 0x80 : code};
  }

  TokenSpan rest_;
  Location location_;
  const Output& output_;
  uint64_t depth_ = 0;
};

}  // namespace

bool evaluate_condition(TokenSpan tokens, Location location,
                        const Output& output) {
  return Evaluator(tokens, location, output).evaluate();
}

bool has_capability(std::string_view query, std::string_view name) {
  if (query == "__has_builtin") {
    return is_among(name, {"__builtin_bit_cast", "__builtin_expect",
                           "__builtin_unreachable"});
  }
  if (name.size() > 4 && name.starts_with("__") && name.ends_with("__")) {
    name = name.substr(2, name.size() - 4);
  }
  if (query == "__has_attribute") {
    return is_among(name, {"aligned", "always_inline", "const", "deprecated",
                           "noinline", "packed", "pure", "unused"});
  }
  if (query == "__has_cpp_attribute") {
    return is_among(name, {"deprecated", "fallthrough", "maybe_unused",
                           "nodiscard", "noreturn"});
  }
  return name.starts_with("cxx_") &&
         !is_among(name, {"cxx_exceptions", "cxx_rtti", "cxx_thread_local",
                          "cxx_runtime_arrays"});
}

}  // namespace metalloid::msl::pp
