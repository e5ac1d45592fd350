#include "base/format.h"
#include "msl/preprocess/condition.h"
#include "msl/preprocess/directives.h"

namespace metalloid::msl::pp {

void DirectiveReader::open_conditional(std::string_view directive,
                                       Location location,
                                       bool is_first_in_file) {
  Conditional conditional{location, test(directive, location)};
  if (is_first_in_file && directive == "ifndef") {
    conditional.guard = line_[0].text;
  }
  std::vector<Conditional>& conditionals = open_files_.back().conditionals;
  conditionals.push_back(conditional);
  output_.check(conditionals.size(), kNesting, location);
  if (!conditional.was_taken) {
    skip_branches();
  }
}

/// Obeys `#else`, `#endif` or an `#elif`, and says whether to read on from it.
bool DirectiveReader::enter_branch(std::string_view directive,
                                   Location location) {
  OpenFile& open = open_files_.back();
  if (open.conditionals.empty()) {
    output_.fail(location, formatted("this #{} has no #if", directive));
  }
  Conditional& conditional = open.conditionals.back();
  if (directive == "endif") {
    skip_line();
    if (!conditional.guard.empty() && !open.lexer.find_token()) {
      open.file->guard = conditional.guard;
    }
    open.conditionals.pop_back();
    return true;
  }
  if (conditional.has_else) {
    output_.fail(location, formatted("this #{} follows #else", directive));
  }
  conditional.guard = {};
  conditional.has_else = directive == "else";
  const bool is_taken = !conditional.was_taken &&
                        (conditional.has_else || test(directive, location));
  conditional.was_taken |= is_taken;
  skip_line();
  return is_taken;
}

/// Skips to the branch that is taken, or past the `#endif`.
void DirectiveReader::skip_branches() {
  LineLexer& lexer = open_files_.back().lexer;
  size_t depth = 0;
  for (; lexer.find_token(); skip_line()) {
    if (!take_token().is("#") || !lexer.find_token_on_line()) {
      continue;
    }
    const MacroToken word = take_token();
    if (word.is("if") || word.is("ifdef") || word.is("ifndef")) {
      ++depth;
    } else if (depth > 0) {
      depth -= word.is("endif") ? 1 : 0;
    } else if ((word.is("else") || word.is("endif") || word.is("elif") ||
                word.is("elifdef") || word.is("elifndef")) &&
               enter_branch(word.text, word.location)) {
      return;
    }
  }
}

/// Reads and evaluates the rest of an `#if`, `#ifdef`, `#elif` or the like.
bool DirectiveReader::test(std::string_view directive, Location location) {
  if (directive.ends_with("def")) {
    const bool is_defined =
        macros_.find(macro_name(directive, location)) != nullptr;
    return is_defined != directive.ends_with("ndef");
  }
  Tokens resolved;
  expander_.enter(take_line());
  for (MacroToken token = expander_.next(); !token.is_nothing();
       token = expander_.next()) {
    const Macro* macro = macros_.find(token.text);
    if (token.is("defined") ||
        (macro != nullptr && macro->kind == Macro::Kind::query)) {
      const bool answer = token.is("defined")
                              ? answer_defined(location)
                              : answer_query(token.text, location);
      token = {{answer ? "1" : "0", location, TokenKind::number}};
    }
    resolved.push_back(token);
  }
  expander_.leave();
  return evaluate_condition(resolved, location, output_);
}

bool DirectiveReader::answer_defined(Location location) {
  MacroToken name = expander_.next_unexpanded();
  const bool has_parentheses = name.is("(");
  if (has_parentheses) {
    name = expander_.next_unexpanded();
  }
  if (name.kind != TokenKind::identifier ||
      (has_parentheses && !expander_.next_unexpanded().is(")"))) {
    output_.fail(location, "'defined' takes one macro's name");
  }
  return macros_.find(name.text) != nullptr;
}

bool DirectiveReader::answer_query(std::string_view query, Location location) {
  const bool is_opened = expander_.next_unexpanded().is("(");
  Tokens operand;
  for (int depth = 1;;) {
    const MacroToken token = expander_.next_unexpanded();
    if (!is_opened || token.is_nothing()) {
      output_.fail(location,
                   formatted("{} takes one operand in parentheses", query));
    }
    depth += (token.is("(") ? 1 : 0) - (token.is(")") ? 1 : 0);
    if (depth == 0) {
      break;
    }
    operand.push_back(token);
  }
  if (query == "__has_include") {
    return includes_.exists(header_name(operand, location),
                            *open_files_.back().file, location);
  }
  return has_capability(query, spell(operand));
}

std::string_view DirectiveReader::macro_name(std::string_view directive,
                                             Location location) {
  const TokenSpan line = take_line();
  if (line.empty() || line[0].kind != TokenKind::identifier) {
    output_.fail(location, formatted("#{} needs a macro's name", directive));
  }
  return line[0].text;
}

}  // namespace metalloid::msl::pp
