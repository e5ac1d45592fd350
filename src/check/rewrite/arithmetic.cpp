#include "check/rewrite/arithmetic.h"

namespace metalloid::check::rewrite {
namespace {

class ArithmeticEditor : public TokenEditor {
 public:
  using TokenEditor::TokenEditor;

  /// Before its first `=` or bracket, a statement may still be a declaration.
  void follow(size_t start, size_t end) {
    const bool declares =
        skip_type(start, end) != start && is_name(skip_type(start, end));
    bool is_expression = false;
    for (size_t at = start; at < end; ++at) {
      const std::string_view word = text(at);
      if (starts_unevaluated(at)) {
        at = partner_of(at + 1);
      } else if (word == "[" && declares && !is_expression) {
        at = partner_of(at);
      } else if (word == "[") {
        at = follow_subscript(at);
        is_expression = true;
      } else if (word == "+=" && text(end) == ";") {
        follow_addend(at, end);
        is_expression = true;
      } else if (is_among(word, " = -= return ") ||
                 (word == "(" && (is_name(at - 1) || text(at - 1) == ">"))) {
        is_expression = true;
      } else if (is_among(word, " * + ") && (is_expression || word == "+") &&
                 ends_operand(at - 1) && starts_operand(at + 1)) {
        tokens_[at].after +=
            word == "*" ? " ::__rt::Times() * " : " ::__rt::Plus() + ";
      }
    }
  }

 private:
  bool starts_operand(size_t at) const {
    return is_name(at) || is_integer(at) ||
           is_among(text(at), " ( :: sizeof ") ||
           (is_among(text(at), type_words) && text(at + 1) == "(");
  }

  /// Gives the last token that it has dealt with.
  size_t follow_subscript(size_t open) {
    const size_t close = partner_of(open);
    const bool is_subscript =
        text(open + 1) != "[" &&
        (is_name(open - 1) || is_among(text(open - 1), " ) ] "));
    if (!is_subscript) {
      // The parameters of a lambda are no expression.
      return text(close + 1) == "(" ? partner_of(close + 1) : close;
    }
    if (close > open + 2 || is_name(open + 1)) {
      tokens_[open].after += "::__rt::subscript(";
      tokens_[close].before += ')';
    }
    return open;
  }

  /// Only where the sum is the whole statement, so its value is not used.
  void follow_addend(size_t sign, size_t end) {
    for (size_t at = sign + 1; at < end; ++at) {
      if (is_among(text(at), " ( [ ")) {
        at = partner_of(at);
      } else if (is_among(text(at), " ) ] , : ")) {
        return;
      }
    }
    tokens_[sign].after += " ::__rt::addend(";
    tokens_[end].before += ')';
  }
};

}  // namespace

void follow_arithmetic(std::vector<Token>& tokens, size_t start, size_t end) {
  ArithmeticEditor(tokens).follow(start, end);
}

}  // namespace metalloid::check::rewrite
