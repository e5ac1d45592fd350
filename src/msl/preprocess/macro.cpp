#include "msl/preprocess/macro.h"

#include <optional>

#include "base/format.h"

namespace metalloid::msl::pp {
namespace {

class MacroParser {
 public:
  MacroParser(TokenSpan line, Location location, const Output& output)
      : rest_(line), location_(location), output_(output) {}

  Macro parse() {
    if (rest_.empty() || rest_[0].kind != TokenKind::identifier ||
        rest_[0].is("defined")) {
      output_.fail(location_, "#define needs a macro's name");
    }
    macro_.name = take().text;
    if (!rest_.empty() && !rest_[0].follows_space && accept("(")) {
      macro_.kind = Macro::Kind::function;
      parse_parameters();
    }
    macro_.body.reserve(rest_.size());
    parse_items(false);
    return std::move(macro_);
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    output_.fail(location_, formatted("in macro '{}', {}", macro_.name, cause));
  }

  const MacroToken& take() {
    const MacroToken& token = rest_[0];
    rest_ = rest_.subspan(1);
    return token;
  }

  bool accept(std::string_view text) {
    if (rest_.empty() || !rest_[0].is(text)) {
      return false;
    }
    take();
    return true;
  }

  void parse_parameters() {
    if (accept(")")) {
      return;
    }
    do {
      const bool is_named =
          !rest_.empty() && rest_[0].kind == TokenKind::identifier;
      const std::string_view name = is_named ? take().text : "__VA_ARGS__";
      macro_.is_variadic = accept("...");
      if (!is_named && !macro_.is_variadic) {
        fail("a parameter's name is missing");
      }
      if (!parameters_.emplace(name, macro_.parameter_count++).second) {
        fail(formatted("two parameters are named '{}'", name));
      }
    } while (!macro_.is_variadic && accept(","));
    if (!accept(")")) {
      fail("the parameters have no closing ')'");
    }
  }

  void parse_items(bool in_va_opt) {
    std::optional<size_t> previous;
    int depth = 0;
    while (!rest_.empty() && !(in_va_opt && depth == 0 && rest_[0].is(")"))) {
      if (accept("##")) {
        if (!previous) {
          fail("## has nothing on its left");
        }
        macro_.body[*previous].is_pasted_right = true;
        continue;
      }
      depth += (rest_[0].is("(") ? 1 : 0) - (rest_[0].is(")") ? 1 : 0);
      const size_t index = macro_.body.size();
      parse_item(in_va_opt);
      macro_.body[index].is_pasted_left =
          previous && macro_.body[*previous].is_pasted_right;
      previous = index;
    }
    if (previous && macro_.body[*previous].is_pasted_right) {
      fail("## has nothing on its right");
    }
  }

  void parse_item(bool in_va_opt) {
    Replacement item{.token = take()};
    if (macro_.kind == Macro::Kind::function && item.token.text == "#") {
      item.is_stringized = true;
      if (!rest_.empty()) {
        item.token.text = take().text;
      }
    }
    if (const auto found = parameters_.find(item.token.text);
        found != parameters_.end()) {
      item.kind = Replacement::Kind::parameter;
      item.number = found->second;
    } else if (macro_.is_variadic && item.token.text == "__VA_OPT__") {
      item.kind = Replacement::Kind::va_opt;
    } else if (item.is_stringized) {
      fail("# is not followed by a parameter");
    }
    macro_.body.push_back(item);
    if (item.kind == Replacement::Kind::va_opt) {
      if (in_va_opt) {
        fail("one __VA_OPT__ is inside another");
      }
      parse_va_opt();
    }
  }

  void parse_va_opt() {
    const size_t start = macro_.body.size();
    if (!accept("(")) {
      fail("__VA_OPT__ is not followed by '('");
    }
    parse_items(true);
    if (!accept(")")) {
      fail("__VA_OPT__ has no closing ')'");
    }
    macro_.body[start - 1].number =
        static_cast<uint32_t>(macro_.body.size() - start);
  }

  TokenSpan rest_;
  Location location_;
  const Output& output_;
  Macro macro_;
  std::unordered_map<std::string_view, uint32_t> parameters_;
};

}  // namespace

std::string spell(TokenSpan tokens) {
  std::string text;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (i > 0 && tokens[i].follows_space) {
      text += ' ';
    }
    text += tokens[i].text;
  }
  return text;
}

std::string quote(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') {
      literal += '\\';
    }
    literal += c == '\n' ? 'n' : c;
  }
  return literal + '"';
}

std::string unquote(std::string_view literal) {
  const size_t open = literal.find('"');
  const std::string_view body =
      literal.substr(open + 1, literal.rfind('"') - open - 1);
  if (literal.substr(0, open).ends_with('R')) {
    const size_t fence = body.find('(') + 1;
    return std::string(body.substr(fence, body.size() - 2 * fence));
  }
  std::string text;
  for (size_t i = 0; i < body.size(); ++i) {
    if (body[i] == '\\' && i + 1 < body.size() &&
        (body[i + 1] == '"' || body[i + 1] == '\\')) {
      ++i;
    }
    text += body[i];
  }
  return text;
}

Macro parse_macro(TokenSpan line, Location location, const Output& output) {
  return MacroParser(line, location, output).parse();
}

void MacroTable::define(Macro macro) {
  Macro& kept = all_.emplace_back(std::move(macro));
  may_exist_.set(signature(kept.name));
  by_name_[kept.name] = &kept;
}

void MacroTable::undefine(std::string_view name) { by_name_.erase(name); }

void MacroTable::push(const std::string& name) {
  pushed_[name].push_back(name.empty() ? nullptr : find(name));
}

void MacroTable::pop(const std::string& name) {
  std::vector<Macro*>& stack = pushed_[name];
  if (stack.empty()) {
    return;
  }
  undefine(name);
  if (Macro* macro = stack.back()) {
    by_name_[macro->name] = macro;
  }
  stack.pop_back();
}

}  // namespace metalloid::msl::pp
