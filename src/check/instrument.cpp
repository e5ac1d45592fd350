#include "check/instrument.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/format.h"

namespace metalloid::check {
namespace {

struct Token {
  /// Space and directives, then what is inserted.
  std::string before;
  std::string_view text;
  std::string after;
  bool is_users = false;
};

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' ||
         c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// `words` has a space before and after each word.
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

/// Comments occur only in the prelude, whose tokens are left as they are.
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

constexpr std::string_view type_words =
    " bool char short int long float double void signed unsigned const "
    "volatile auto uchar ushort uint ulong half bfloat size_t __restrict ";
constexpr std::string_view statement_words =
    " return else do case default goto break continue using typedef static "
    "extern constexpr static_assert template struct class union enum "
    "namespace operator if for while switch sizeof decltype alignas ";

class Rewriter {
 public:
  Rewriter(std::vector<Token>& tokens, Rewriting rewriting)
      : tokens_(tokens), rewriting_(rewriting) {}

  void rewrite() {
    size_t start = 0;
    int depth = 0;
    for (size_t at = 0; at < tokens_.size(); ++at) {
      const std::string_view word = text(at);
      depth += word == "(" ? 1 : word == ")" ? -1 : 0;
      if (!is_among(word, " ; { } ")) {
        continue;
      }
      if (blocks_.back().is_code && tokens_[at].is_users && at > start) {
        rewrite_statement(start, at, depth == 0);
      }
      if (word == "{") {
        const Block outer = blocks_.back();
        blocks_.push_back({opens_code(start, at, outer.is_code),
                           outer.returns_declared_type ||
                               has_decltype_of("auto", start, at)});
      } else if (word == "}" && blocks_.size() > 1) {
        blocks_.pop_back();
      }
      start = at + 1;
    }
  }

 private:
  struct Block {
    bool is_code = false;
    bool returns_declared_type = false;
  };

  std::string_view text(size_t at) const {
    return at < tokens_.size() ? tokens_[at].text : "";
  }

  bool is_name(size_t at) const {
    const std::string_view word = text(at);
    return !word.empty() && is_word_character(word[0]) && !is_digit(word[0]) &&
           !is_among(word, type_words) && !is_among(word, statement_words);
  }

  bool is_integer(size_t at) const {
    const std::string_view word = text(at);
    return !word.empty() && is_digit(word[0]) &&
           (word.starts_with("0x") ||
            word.find_first_of(".eE") == std::string::npos);
  }

  /// The other bracket of a pair, looking forwards or backwards.
  size_t partner_of(size_t at) const {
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

  bool opens_code(size_t start, size_t brace, bool is_in_code) const {
    bool has_parameters = false;
    int angles = 0;
    for (size_t at = start; at < brace; ++at) {
      angles += text(at) == "<" ? 1 : text(at) == ">" ? -1 : 0;
      if (text(at) == "(") {
        has_parameters = true;
        at = partner_of(at);
      } else if (angles == 0 &&
                 is_among(text(at), " struct class union enum namespace ")) {
        return false;
      }
    }
    return has_parameters || is_in_code;
  }

  /// The tokens between two of `;`, `{` and `}`.
  void rewrite_statement(size_t start, size_t end, bool is_whole) {
    if (text(end) == ";" && text(end - 1) == "return") {
      tokens_[end].before += " ::__rt::returning()";
    }
    if (text(end) == ";" && is_whole) {
      mark_declaration(start, end);
    }
    if (text(end) == "{" && is_whole && rewriting_ == Rewriting::accesses) {
      mark_initialised_array(start, end);
    }
    if (rewriting_ >= Rewriting::arithmetic &&
        !is_among(text(start),
                  " using typedef static_assert template "
                  "constexpr static ")) {
      follow_arithmetic(start, end);
      if (rewriting_ == Rewriting::accesses) {
        follow_accesses(start, end);
      }
    }
  }

  /// Past a type such as `const metal::vec<T, 4>`, or `start` if there is none.
  size_t skip_type(size_t start, size_t end) const {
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

  /// `T a, b[4];`, where no variable has an initialiser.
  void mark_declaration(size_t start, size_t end) {
    std::vector<size_t> names;
    for (size_t at = skip_type(start, end); at != start && is_name(at); ++at) {
      names.push_back(at);
      while (text(++at) == "[") {
        at = partner_of(at);
      }
      if (at == end) {
        for (const size_t name : names) {
          mark_variable(name, end);
        }
      }
      if (text(at) != ",") {
        return;
      }
    }
  }

  /// Clang has no hook for an access to a part of a local variable, unless it
  /// goes through a reference.
  void mark_variable(size_t name, size_t end) {
    std::string& calls = tokens_[end].after;
    if (rewriting_ == Rewriting::accesses && can_initialise_after(end)) {
      if (!blocks_.back().returns_declared_type &&
          !has_decltype_of(text(name), end, end_of_block(end))) {
        tokens_[name].before += " __own_";
        calls += formatted(" auto& {0} = __own_{0};", text(name));
      }
      if (text(name + 1) == "[") {
        calls += extent_of(name);
      }
    }
    calls += formatted(" ::__rt::declared({0}, \"{0}\");", text(name));
  }

  /// `T a[4] = {...};`, with or without its `=`.
  void mark_initialised_array(size_t start, size_t brace) {
    size_t name = brace - (text(brace - 1) == "=" ? 2 : 1);
    while (text(name) == "]") {
      name = partner_of(name) - 1;
    }
    const size_t end = end_of_block(brace) + 1;
    if (name > start && is_name(name) && text(name + 1) == "[" &&
        ends_type(name - 1) && !is_among(text(start), statement_words) &&
        text(end) == ";" && can_initialise_after(end)) {
      tokens_[end].after += extent_of(name);
    }
  }

  std::string extent_of(size_t name) const {
    return formatted(" const ::__rt::Extent __extent_{0}({0});", text(name));
  }

  bool ends_type(size_t at) const {
    return is_name(at) || is_among(text(at), type_words) || text(at) == ">";
  }

  /// The `}` of the block that the tokens after `at` are in.
  size_t end_of_block(size_t at) const {
    for (int depth = 1; depth != 0 && ++at < tokens_.size();) {
      depth += text(at) == "{" ? 1 : text(at) == "}" ? -1 : 0;
    }
    return at;
  }

  /// A switch may not jump past an initialiser.
  bool can_initialise_after(size_t at) const {
    while (++at < tokens_.size() && text(at) != "}") {
      if (text(at) == "case" || text(at) == "default") {
        return false;
      }
      at = text(at) == "{" ? end_of_block(at) : at;
    }
    return true;
  }

  bool has_decltype_of(std::string_view word, size_t start, size_t end) const {
    for (size_t at = start; at < end; ++at) {
      if (text(at) == "decltype" && text(at + 2) == word &&
          text(at + 3) == ")") {
        return true;
      }
    }
    return false;
  }

  /// Whether an operand ends here. A lone name in brackets may be a cast.
  bool ends_operand(size_t at) const {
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

  bool starts_operand(size_t at) const {
    return is_name(at) || is_integer(at) ||
           is_among(text(at), " ( :: sizeof ") ||
           (is_among(text(at), type_words) && text(at + 1) == "(");
  }

  /// Before its first `=` or bracket, a statement may still be a declaration.
  void follow_arithmetic(size_t start, size_t end) {
    const bool declares =
        skip_type(start, end) != start && is_name(skip_type(start, end));
    bool is_expression = false;
    for (size_t at = start; at < end; ++at) {
      const std::string_view word = text(at);
      if (is_among(word, " decltype sizeof __attribute__ alignas constexpr ") &&
          text(at + 1) == "(") {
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

  /// `p[i]`, `*p` and `((T*)p)[i]`, but for those that only give an address.
  void follow_accesses(size_t start, size_t end) {
    // What ends at a `}` is a list, whose commas part no declarators.
    int depth = text(end) == "}" ? 1 : 0;
    bool is_expression = false;
    for (size_t at = start; at < end; ++at) {
      const std::string_view word = text(at);
      if (is_among(word, " decltype sizeof __attribute__ alignas constexpr ") &&
          text(at + 1) == "(") {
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

  std::vector<Token>& tokens_;
  Rewriting rewriting_;
  std::vector<Block> blocks_ = std::vector<Block>(1);
};

}  // namespace

bool is_library_file(std::string_view name) {
  return name.starts_with("<metal");
}

std::string instrument(std::string_view text, Rewriting rewriting) {
  std::vector<Token> tokens = split(text);
  if (rewriting != Rewriting::file_names) {
    Rewriter(tokens, rewriting).rewrite();
  }
  std::string result;
  for (const Token& token : tokens) {
    result.append(token.before).append(token.text).append(token.after);
  }
  return result;
}

}  // namespace metalloid::check
