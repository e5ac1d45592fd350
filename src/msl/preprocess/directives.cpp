#include "msl/preprocess/directives.h"

#include <algorithm>
#include <charconv>

#include "base/format.h"
#include "msl/lexer.h"
#include "msl/preprocess/source_text.h"

namespace metalloid::msl::pp {
namespace {

Tokens lex(std::string_view text, Location location) {
  Tokens tokens;
  for (const Token& token : tokenize(text, location)) {
    tokens.push_back({token});
  }
  return tokens;
}

bool is_macro_head(TokenSpan head) {
  if (head.empty() || head[0].kind != TokenKind::identifier) {
    return false;
  }
  if (head.size() == 1) {
    return true;
  }
  const std::string text = spell(head);
  return head[1].is("(") && !head[1].follows_space &&
         text.find(')') == text.size() - 1;
}

/// How many words of a pragma come before the part in which macros expand.
std::optional<size_t> words_before_expansion(TokenSpan pragma) {
  if (pragma[0].is("unroll")) {
    return 1;
  }
  if (pragma.size() > 1 && ((pragma[0].is("clang") && pragma[1].is("loop")) ||
                            (pragma[0].is("GCC") && pragma[1].is("unroll")))) {
    return 2;
  }
  return std::nullopt;
}

}  // namespace

DirectiveReader::DirectiveReader(Includes& includes, Output& output)
    : includes_(includes), output_(output), expander_(*this, macros_, output) {
  macros_.define({.name = "__LINE__", .kind = Macro::Kind::line});
  macros_.define({.name = "__FILE__", .kind = Macro::Kind::file});
  macros_.define({.name = "__COUNTER__", .kind = Macro::Kind::counter});
  for (const char* query :
       {"__has_include", "__has_builtin", "__has_attribute",
        "__has_cpp_attribute", "__has_feature", "__has_extension"}) {
    macros_.define({.name = query, .kind = Macro::Kind::query});
  }
}

void DirectiveReader::read(SourceFile& file) {
  push_file(file, {file.id, 1});
  for (MacroToken token = expander_.next(); !token.is_nothing();
       token = expander_.next()) {
    if (!token.is("_Pragma")) {
      output_.append(token);
    } else if (const auto passed_on = pragma_operator(token.location)) {
      output_.append(*passed_on);
    }
  }
  pop_file();
}

void DirectiveReader::define(const std::string& name,
                             const std::string& value) {
  const Location location{output_.add_file("<defines>"), 1};
  output_.check(name.size() + value.size(), kDirectiveTokens, location);
  Tokens line = lex(output_.keep_source(name), location);
  if (!is_macro_head(line) || name.find_first_of("/\n") != std::string::npos) {
    output_.fail(location, formatted("{} is not a macro's name. Use NAME or "
                                     "NAME(a, b).",
                                     quote(name)));
  }
  // The value is only ever tokens, so a new line in it starts no directive.
  const std::string text = decode_source("  " + value).text;
  for (const MacroToken& token : lex(output_.keep_source(text), location)) {
    if (token.kind == TokenKind::other) {
      output_.fail(location,
                   formatted("the value of '{}' has a stray or unclosed {}",
                             name, quote(token.text)));
    }
    line.push_back(token);
  }
  macros_.define(parse_macro(line, location, output_));
}

MacroToken DirectiveReader::next_in_text() {
  while (true) {
    OpenFile& open = open_files_.back();
    if (!open.lexer.find_token()) {
      if (open_files_.size() == 1) {
        return {};
      }
      pop_file();
      continue;
    }
    const bool is_first_in_file = std::exchange(open.is_at_start, false);
    const bool starts_line = open.lexer.at_line_start();
    MacroToken token = take_token();
    if (!starts_line || !token.is("#")) {
      token.follows_space |= starts_line;
      return token;
    }
    if (const auto passed_on = obey(token.location, is_first_in_file)) {
      return *passed_on;
    }
  }
}

bool DirectiveReader::next_in_text_opens_call() {
  LineLexer& lexer = open_files_.back().lexer;
  return lexer.find_token() && lexer.peek() == '(';
}

void DirectiveReader::push_file(SourceFile& file, Location location) {
  output_.check(open_files_.size(), kIncludeDepth, location);
  bytes_entered_ += file.text.size() + file.splices.size();
  output_.check(bytes_entered_, kSourceBytes, location);
  open_files_.push_back({&file, LineLexer(file.text, file.splices), file.id});
}

void DirectiveReader::pop_file() {
  const std::vector<Conditional>& unclosed = open_files_.back().conditionals;
  if (!unclosed.empty()) {
    output_.fail(unclosed.back().location, "this #if has no #endif");
  }
  open_files_.pop_back();
}

MacroToken DirectiveReader::take_token() {
  OpenFile& open = open_files_.back();
  MacroToken token{open.lexer.take()};
  token.location = {open.shown_file, token.location.line + open.line_offset};
  if (token.kind == TokenKind::other && token.text.starts_with("/*")) {
    output_.fail(token.location, "this comment has no closing */");
  }
  if (token.kind == TokenKind::string &&
      token.text.substr(0, token.text.find('"')).ends_with('R')) {
    if (const auto text = open.lexer.unspliced(token.text)) {
      token.text = output_.keep_made(*text, token.location);
    }
  }
  return token;
}

/// The rest of the line, valid until the next call.
TokenSpan DirectiveReader::take_line() {
  line_.clear();
  while (open_files_.back().lexer.find_token_on_line()) {
    line_.push_back(take_token());
    output_.check(line_.size(), kDirectiveTokens, line_.back().location);
    output_.count_tokens(1, line_.back().location);
  }
  return line_;
}

void DirectiveReader::skip_line() {
  while (open_files_.back().lexer.find_token_on_line()) {
    take_token();
  }
}

/// Obeys the directive after a `#`, and gives the pragma if it is one to keep.
std::optional<MacroToken> DirectiveReader::obey(Location location,
                                                bool is_first_in_file) {
  if (!open_files_.back().lexer.find_token_on_line()) {
    return std::nullopt;
  }
  const MacroToken word = take_token();
  const std::string_view name = word.text;
  if (name == "define") {
    const TokenSpan line = take_line();
    // A macro's own record takes as much memory as about eight tokens.
    output_.count_tokens(8 + line.size(), location);
    macros_.define(parse_macro(line, location, output_));
  } else if (name == "undef") {
    macros_.undefine(macro_name(name, location));
  } else if (name == "if" || name == "ifdef" || name == "ifndef") {
    open_conditional(name, location, is_first_in_file);
  } else if (name == "else" || name == "endif" || name == "elif" ||
             name == "elifdef" || name == "elifndef") {
    if (!enter_branch(name, location)) {
      skip_branches();
    }
  } else if (name == "include" || name == "import") {
    include(location, name == "import");
  } else if (name == "pragma") {
    return pragma(take_line(), location);
  } else if (name == "line") {
    set_line(take_line(), location);
  } else if (word.kind == TokenKind::number) {
    take_line();
    line_.insert(line_.begin(), word);
    set_line(line_, location);
  } else if (name == "error") {
    output_.fail(location, "#error " + spell(take_line()));
  } else if (name == "warning") {
    output_.warn(location, spell(take_line()));
  } else {
    output_.fail(location, formatted("#{} is not a directive", name));
  }
  return std::nullopt;
}

void DirectiveReader::include(Location location, bool only_once) {
  LineLexer& lexer = open_files_.back().lexer;
  const auto written =
      lexer.find_token_on_line() ? lexer.take_header_name() : std::nullopt;
  const TokenSpan rest = take_line();
  const std::string header =
      written ? std::string(*written) : header_name(rest, location);
  SourceFile& file = includes_.open(header, *open_files_.back().file, location);
  const bool is_guarded =
      !file.guard.empty() && macros_.find(file.guard) != nullptr;
  if (!file.is_read_once && !is_guarded) {
    file.is_read_once = only_once;
    push_file(file, location);
  }
}

std::string DirectiveReader::header_name(TokenSpan tokens, Location location) {
  Tokens expanded;
  if (!tokens.empty() && tokens[0].kind == TokenKind::identifier) {
    expander_.expand(tokens, expanded);
    tokens = expanded;
  }
  std::string header = spell(tokens);
  if (header.size() < 2 || !((header.front() == '"' && header.back() == '"') ||
                             (header.front() == '<' && header.back() == '>'))) {
    output_.fail(location, "expected a file's name, as \"name\" or <name>");
  }
  return header;
}

void DirectiveReader::set_line(TokenSpan tokens, Location location) {
  Tokens expanded;
  expander_.expand(tokens, expanded);
  const std::string_view digits = expanded.empty() ? "" : expanded[0].text;
  const char* end = digits.data() + digits.size();
  int32_t number = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, number);
  if (error != std::errc() || stop != end ||
      (expanded.size() > 1 && expanded[1].kind != TokenKind::string)) {
    output_.fail(location,
                 "#line takes a number below 2^31, and perhaps a \"name\"");
  }
  OpenFile& open = open_files_.back();
  // Line 0 marks code that the front end wrote.
  open.line_offset =
      static_cast<uint32_t>(std::max(number, 1)) - (open.lexer.line() + 1);
  if (expanded.size() > 1) {
    const auto [entry, is_new] =
        line_files_.try_emplace(unquote(expanded[1].text));
    if (is_new) {
      entry->second = output_.add_file(entry->first);
    }
    open.shown_file = entry->second;
  }
}

std::optional<MacroToken> DirectiveReader::pragma(TokenSpan tokens,
                                                  Location location) {
  if (tokens.empty()) {
    return std::nullopt;
  }
  if (tokens[0].is("once")) {
    open_files_.back().file->is_read_once = true;
    return std::nullopt;
  }
  if (tokens[0].is("push_macro") || tokens[0].is("pop_macro")) {
    if (tokens.size() != 4 || tokens[2].kind != TokenKind::string) {
      output_.fail(location,
                   formatted("#pragma {} takes (\"NAME\")", tokens[0].text));
    }
    if (tokens[0].is("push_macro")) {
      macros_.push(unquote(tokens[2].text));
    } else {
      macros_.pop(unquote(tokens[2].text));
    }
    return std::nullopt;
  }
  const size_t kept = words_before_expansion(tokens).value_or(tokens.size());
  Tokens words(tokens.begin(), tokens.begin() + static_cast<ptrdiff_t>(kept));
  expander_.expand(tokens.subspan(kept), words);
  for (size_t i = 1; i < words.size(); ++i) {
    words[i].follows_space |= would_merge(words[i - 1], words[i]);
  }
  return MacroToken{{output_.keep_made(spell(words), location), location,
                     TokenKind::pragma, true}};
}

std::optional<MacroToken> DirectiveReader::pragma_operator(Location location) {
  const bool is_opened = expander_.next().is("(");
  const MacroToken operand = expander_.next();
  if (!is_opened || operand.kind != TokenKind::string ||
      !expander_.next().is(")")) {
    output_.fail(location, "_Pragma takes one string literal in parentheses");
  }
  const std::string text = unquote(operand.text);
  output_.check(text.size(), kDirectiveTokens, location);
  return pragma(lex(output_.keep_made(text, location), location), location);
}

}  // namespace metalloid::msl::pp
