#include "check/rewrite/accesses.h"

#include "base/format.h"

namespace metalloid::check::rewrite {
namespace {

class AccessEditor : public TokenEditor {
 public:
  using TokenEditor::TokenEditor;

  /// `p[i]`, `*p` and `((T*)p)[i]`, but for those that only give an address.
  void follow(size_t start, size_t end) {
    // What ends at a `}` is a list, whose commas part no declarators.
    int depth = text(end) == "}" ? 1 : 0;
    bool is_expression = false;
    for (size_t at = start; at < end; ++at) {
      const std::string_view word = text(at);
      if (starts_unevaluated(at)) {
        at = partner_of(at + 1);
        continue;
      }
      if (word == "*") {
        follow_dereference(at);
      } else if (is_name(at) && text(at + 1) == "[") {
        // After these a name may be the one that is declared.
        const bool may_declare = text(at - 1) == "," ? depth <= 0
                                 : is_among(text(at - 1), " * > ")
                                     ? !is_expression
                                     : ends_type(at - 1);
        if (!may_declare) {
          follow_element(at);
        }
      } else if (word == "reinterpret_cast" ||
                 (word == "(" && is_cast(at + 1))) {
        follow_element_of_cast(at);
      }
      depth += is_among(word, " ( [ ") ? 1 : is_among(word, " ) ] ") ? -1 : 0;
      is_expression = is_among(word, " = += -= *= return ") ||
                      (is_expression && (word != "," || depth > 0));
    }
  }

 private:
  bool is_cast(size_t at) const {
    return text(at) == "(" && text(partner_of(at) - 1) == "*";
  }

  bool has_address_taken(size_t at) const {
    while (text(--at) == "(") {
    }
    return text(at) == "&";
  }

  bool selects_part(size_t at) const { return is_among(text(at), " . -> [ "); }

  /// Past a name, brackets or a reinterpret_cast, or `at` if none is there.
  size_t skip_primary(size_t at) const {
    if (text(at) == "reinterpret_cast") {
      at = skip_type(at, tokens_.size());
    }
    return text(at) == "(" ? partner_of(at) + 1 : at + (is_name(at) ? 1 : 0);
  }

  void follow_element(size_t name) {
    const size_t close = partner_of(name + 1);
    const bool may_be_type =
        text(name - 1) == "<" && is_among(text(close + 1), " , > [ ");
    if (!may_be_type && close > name + 2 && text(name + 2) != "[" &&
        !is_among(text(name - 1), " . -> :: ") && !has_address_taken(name)) {
      tokens_[name + 1].after.insert(
          0, formatted("::__rt::index_into<{}>({}, ", !selects_part(close + 1),
                       text(name)));
      tokens_[close].before += ')';
    }
  }

  void follow_element_of_cast(size_t first) {
    const size_t open = skip_primary(first);
    if (text(open) == "[" && !selects_part(partner_of(open) + 1) &&
        !ends_type(first - 1) && !is_among(text(first - 1), " ) ] ") &&
        !has_address_taken(first)) {
      mark_whole(first, partner_of(open));
    }
  }

  void follow_dereference(size_t star) {
    const std::string_view before = text(star - 1);
    if (!is_among(before, " ; { } ( , = += -= *= + - ? : return ")) {
      return;
    }
    size_t primary = star + 1;
    while (is_cast(primary) || text(primary) == "&") {
      primary = 1 + (is_cast(primary) ? partner_of(primary) : primary);
    }
    size_t end = skip_primary(primary);
    const bool has_operand = end != primary;
    while (is_among(text(end), " ( [ . -> :: ++ -- ")) {
      end = is_among(text(end), " ( [ ")     ? partner_of(end) + 1
            : is_among(text(end), " ++ -- ") ? end + 1
                                             : end + 2;
    }
    // As in `T (*p)[4]` and `T *p, *q`.
    const bool may_declare =
        is_name(star + 1) && text(star + 1) != "reinterpret_cast" &&
        (before == "(" || (before == "," && text(end) != ")"));
    const bool is_at_end =
        is_among(text(end), " ; , ) ] } : = += -= *= ") ||
        (is_among(text(end), " + - * / ") && ends_operand(end - 1));
    if (has_operand && is_at_end && !may_declare) {
      mark_whole(star, end - 1);
    }
  }

  void mark_whole(size_t first, size_t last) {
    tokens_[first].before += " ::__rt::whole(";
    tokens_[last].after += ')';
  }
};

}  // namespace

void follow_accesses(std::vector<Token>& tokens, size_t start, size_t end) {
  AccessEditor(tokens).follow(start, end);
}

}  // namespace metalloid::check::rewrite
