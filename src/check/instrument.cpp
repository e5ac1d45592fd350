#include "check/instrument.h"

#include <vector>

#include "base/format.h"
#include "check/rewrite/accesses.h"
#include "check/rewrite/arithmetic.h"

namespace metalloid::check::rewrite {
namespace {

class Rewriter : TokenEditor {
 public:
  Rewriter(std::vector<Token>& tokens, Rewriting rewriting)
      : TokenEditor(tokens), rewriting_(rewriting) {}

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
      follow_arithmetic(tokens_, start, end);
      if (rewriting_ == Rewriting::accesses) {
        follow_accesses(tokens_, start, end);
      }
    }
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

  Rewriting rewriting_;
  std::vector<Block> blocks_ = std::vector<Block>(1);
};

}  // namespace
}  // namespace metalloid::check::rewrite

namespace metalloid::check {

bool is_library_file(std::string_view name) {
  return name.starts_with("<metal");
}

std::string instrument(std::string_view text, Rewriting rewriting) {
  std::vector<rewrite::Token> tokens = rewrite::split(text);
  if (rewriting != Rewriting::file_names) {
    rewrite::Rewriter(tokens, rewriting).rewrite();
  }
  std::string result;
  for (const rewrite::Token& token : tokens) {
    result.append(token.before).append(token.text).append(token.after);
  }
  return result;
}

}  // namespace metalloid::check
