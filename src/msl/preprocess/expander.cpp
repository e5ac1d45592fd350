#include "msl/preprocess/expander.h"

#include "base/format.h"
#include "msl/preprocess/line_lexer.h"

namespace metalloid::msl::pp {
namespace {

void clear_for_reuse(Tokens& tokens) {
  constexpr size_t kMostKept = 4096;
  if (tokens.capacity() > kMostKept) {
    tokens = Tokens();
  }
  tokens.clear();
}

bool is_comma_before_variadic(const Macro& macro, const Replacement& left,
                              const Replacement& right) {
  return macro.is_variadic && left.token.text == "," && !right.is_stringized &&
         right.kind == Replacement::Kind::parameter &&
         right.number + 1 == macro.parameter_count;
}

}  // namespace

MacroToken Expander::next() {
  while (true) {
    if (call_depth_ == 0 && !find_in_contexts() && contexts_.empty()) {
      steps_before_use_ = steps_;
    }
    Macro* macro = nullptr;
    const MacroToken token = read(macro);
    if (macro == nullptr ||
        (macro->kind == Macro::Kind::function && !next_opens_call())) {
      return token;
    }
    if (macro->kind != Macro::Kind::object &&
        macro->kind != Macro::Kind::function) {
      return built_in_value(*macro, token);
    }
    invoke(*macro, token);
  }
}

MacroToken Expander::next_unexpanded() {
  Macro* macro = nullptr;
  return read(macro);
}

void Expander::enter(TokenSpan tokens) {
  contexts_.push_back({.rest = tokens, .outer_space = space_is_pending_});
  space_is_pending_ = false;
}

void Expander::leave() {
  space_is_pending_ = contexts_.back().outer_space;
  contexts_.pop_back();
}

void Expander::expand(TokenSpan tokens, Tokens& result) {
  enter(tokens);
  for (MacroToken token = next(); !token.is_nothing(); token = next()) {
    result.push_back(token);
  }
  leave();
}

/// Sets `macro` if the token names one that may expand.
MacroToken Expander::read(Macro*& macro) {
  MacroToken token;
  if (find_in_contexts()) {
    TokenSpan& rest = contexts_.back().rest;
    token = rest[0];
    rest = rest.subspan(1);
  } else if (contexts_.empty()) {
    token = source_.next_in_text();
  }
  token.follows_space |= space_is_pending_;
  space_is_pending_ = false;
  if (token.kind == TokenKind::identifier && !token.is_painted) {
    macro = macros_.find(token.text);
    if (macro != nullptr && macro->is_expanding) {
      token.is_painted = true;
      macro = nullptr;
    }
  }
  return token;
}

/// Leaves the expansions that are used up, and says whether a token is next.
bool Expander::find_in_contexts() {
  while (!contexts_.empty()) {
    Context& context = contexts_.back();
    for (; !context.rest.empty(); context.rest = context.rest.subspan(1)) {
      if (!context.rest[0].is_nothing()) {
        return true;
      }
      space_is_pending_ |= context.rest[0].follows_space;
    }
    if (context.macro == nullptr) {
      return false;
    }
    context.macro->is_expanding = false;
    clear_for_reuse(context.storage);
    spare_storage_.push_back(std::move(context.storage));
    contexts_.pop_back();
  }
  return false;
}

bool Expander::next_opens_call() {
  if (find_in_contexts()) {
    return contexts_.back().rest[0].is("(");
  }
  return contexts_.empty() && source_.next_in_text_opens_call();
}

MacroToken Expander::built_in_value(const Macro& macro, MacroToken name) {
  std::string value;
  switch (macro.kind) {
    case Macro::Kind::line:
      value = std::to_string(name.location.line);
      break;
    case Macro::Kind::counter:
      value = std::to_string(counter_++);
      break;
    case Macro::Kind::file:
      value = quote(output_.file_name(name.location.file));
      break;
    default:
      return name;
  }
  name.kind = value[0] == '"' ? TokenKind::string : TokenKind::number;
  name.text = output_.keep_made(value, name.location);
  return name;
}

void Expander::invoke(Macro& macro, const MacroToken& name) {
  output_.check(call_depth_ + 1, kNesting, name.location);
  // Starting an expansion costs about as much as copying eight tokens.
  steps_ += 8;
  count_step(name);
  if (calls_.size() == call_depth_) {
    calls_.emplace_back();
  }
  Call& call = calls_[call_depth_++];
  call.macro = &macro;
  call.location = name.location;
  if (macro.kind == Macro::Kind::function) {
    collect_arguments(call);
    check_argument_count(call);
  }

  Tokens result;
  if (!spare_storage_.empty()) {
    result = std::move(spare_storage_.back());
    spare_storage_.pop_back();
  }
  substitute(call, macro.body, result);
  if (result.empty()) {
    result.emplace_back();
  }
  result[0].follows_space = name.follows_space;

  call.arguments.clear();
  clear_for_reuse(call.written);
  clear_for_reuse(call.expanded);
  --call_depth_;
  macro.is_expanding = true;
  const TokenSpan rest = result;
  contexts_.push_back({rest, &macro, std::move(result)});
}

void Expander::collect_arguments(Call& call) {
  const Macro& macro = *call.macro;
  next_unexpanded();
  size_t begin = 0;
  size_t depth = 0;
  while (true) {
    const MacroToken token = next_unexpanded();
    if (token.is_nothing()) {
      output_.fail(call.location,
                   formatted("the arguments of macro '{}' have no closing ')'",
                             macro.name));
    }
    count_step(token);
    const bool in_variadic =
        macro.is_variadic && call.arguments.size() + 1 >= macro.parameter_count;
    if (depth == 0 && (token.is(")") || (token.is(",") && !in_variadic))) {
      call.arguments.push_back({begin, call.written.size()});
      begin = call.written.size();
      if (token.is(")")) {
        return;
      }
      continue;
    }
    if (token.is("(")) {
      ++depth;
    } else if (token.is(")")) {
      --depth;
    }
    call.written.push_back(token);
  }
}

void Expander::check_argument_count(Call& call) const {
  const Macro& macro = *call.macro;
  const size_t given = call.arguments.size();
  if (macro.is_variadic && given + 1 == macro.parameter_count) {
    call.arguments.emplace_back();
    return;
  }
  const bool none_for_none =
      macro.parameter_count == 0 && given == 1 && call.written.empty();
  if (given != macro.parameter_count && !none_for_none) {
    output_.fail(
        call.location,
        formatted("macro '{}' takes {}{} argument(s), and was given {}",
                  macro.name, macro.is_variadic ? "at least " : "",
                  macro.parameter_count - (macro.is_variadic ? 1 : 0), given));
  }
}

TokenSpan Expander::argument(Call& call, size_t index, bool as_written) {
  Argument& range = call.arguments[index];
  const TokenSpan written =
      TokenSpan(call.written).subspan(range.begin, range.end - range.begin);
  if (as_written) {
    return written;
  }
  if (!range.is_expanded) {
    range.expanded_begin = call.expanded.size();
    expand(written, call.expanded);
    range.expanded_end = call.expanded.size();
    range.is_expanded = true;
  }
  return TokenSpan(call.expanded)
      .subspan(range.expanded_begin, range.expanded_end - range.expanded_begin);
}

void Expander::substitute(Call& call, std::span<const Replacement> items,
                          Tokens& out) {
  const Replacement* previous = nullptr;
  while (!items.empty()) {
    const Replacement& item = items[0];
    const size_t length =
        1 + (item.kind == Replacement::Kind::va_opt ? item.number : 0);
    const size_t start = out.size();
    append_item(call, items.first(length), out);
    items = items.subspan(length);
    if (previous != nullptr && item.is_pasted_left) {
      if (!is_comma_before_variadic(*call.macro, *previous, item)) {
        paste(out[start - 1], out[start], call.location);
        out.erase(out.begin() + static_cast<ptrdiff_t>(start));
      } else if (out[start].is_nothing()) {
        out[start - 1] = {};
      } else {
        out[start].follows_space =
            argument(call, item.number, true)[0].follows_space;
      }
    }
    previous = &item;
  }
}

/// Appends at least one token, which may stand for nothing.
void Expander::append_item(Call& call, std::span<const Replacement> item,
                           Tokens& out) {
  const Replacement& head = item[0];
  const size_t start = out.size();
  if (head.kind == Replacement::Kind::token) {
    out.push_back({head.token});
    out.back().location = call.location;
  } else if (head.kind == Replacement::Kind::parameter) {
    const TokenSpan tokens = argument(
        call, head.number,
        head.is_stringized || head.is_pasted_left || head.is_pasted_right);
    for (const MacroToken& token : tokens) {
      count_step(token);
    }
    out.insert(out.end(), tokens.begin(), tokens.end());
  } else if (!argument(call, call.arguments.size() - 1, false).empty()) {
    substitute(call, item.subspan(1), out);
  }
  if (head.is_stringized) {
    stringize(out, start, call.location);
  } else if (out.size() == start) {
    out.push_back({{.location = call.location}});
  }
  out[start].follows_space = head.token.follows_space;
  count_step(out[start]);
}

/// Replaces the tokens from `start` on by one string literal.
void Expander::stringize(Tokens& out, size_t start, Location location) {
  scratch_ = '"';
  bool needs_space = false;
  for (const MacroToken& token : TokenSpan(out).subspan(start)) {
    needs_space |= token.follows_space;
    if (token.is_nothing()) {
      continue;
    }
    if (needs_space && scratch_.size() > 1) {
      scratch_ += ' ';
    }
    needs_space = false;
    if (token.kind == TokenKind::other) {
      scratch_ += token.text;
    } else {
      const std::string literal = quote(token.text);
      scratch_.append(literal, 1, literal.size() - 2);
    }
  }
  scratch_ += '"';
  LineLexer lexer(scratch_);
  if (lexer.take().kind != TokenKind::string || lexer.find_token()) {
    output_.fail(location, "# does not give a valid string literal here");
  }
  out.resize(start);
  out.push_back(
      {{output_.keep_made(scratch_, location), location, TokenKind::string}});
}

void Expander::paste(MacroToken& left, const MacroToken& right,
                     Location location) {
  if (right.is_nothing()) {
    return;
  }
  const bool follows_space = left.follows_space;
  if (left.is_nothing()) {
    left = right;
  } else {
    scratch_.assign(left.text).append(right.text);
    LineLexer lexer(output_.keep_made(scratch_, location));
    const Token joined = lexer.find_token() ? lexer.take() : Token{};
    if (joined.kind == TokenKind::other || lexer.find_token()) {
      output_.fail(location,
                   formatted("pasting '{}' and '{}' does not give one token",
                             left.text, right.text));
    }
    left = {joined};
    left.location = location;
  }
  left.follows_space = follows_space;
}

void Expander::count_step(const Token& token) {
  // A long token costs more to look up and to spell.
  steps_ += 1 + token.text.size() / 32;
  output_.check(steps_ - steps_before_use_, kStepsPerUse, token.location);
  output_.check(steps_, kSteps, token.location);
}

}  // namespace metalloid::msl::pp
