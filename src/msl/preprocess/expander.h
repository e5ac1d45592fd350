#pragma once

#include <deque>
#include <string>
#include <vector>

#include "msl/preprocess/macro.h"

namespace metalloid::msl::pp {

/// The text outside directives, which the expander reads when it has no
/// expansion left to read.
class TokenSource {
 public:
  virtual ~TokenSource() = default;

  /// Gives nothing at the end.
  virtual MacroToken next_in_text() = 0;
  virtual bool next_in_text_opens_call() = 0;
};

/// Expands macros. Where the standard leaves a choice, it does as GCC and
/// Clang do: a macro is hidden until its expansion has been read past.
class Expander {
 public:
  Expander(TokenSource& source, const MacroTable& macros, Output& output)
      : source_(source), macros_(macros), output_(output) {}

  /// Both give nothing at the end of the source, or of the entered tokens.
  MacroToken next();
  MacroToken next_unexpanded();

  /// Reads from `tokens` alone until leave(), which needs them to be used up.
  void enter(TokenSpan tokens);
  void leave();

  /// Appends the full expansion of `tokens` to `result`.
  void expand(TokenSpan tokens, Tokens& result);

 private:
  /// Tokens being read: a macro's expansion, or with no macro, entered ones.
  struct Context {
    TokenSpan rest;
    Macro* macro = nullptr;
    Tokens storage;
    bool outer_space = false;
  };

  struct Argument {
    size_t begin = 0;
    size_t end = 0;
    size_t expanded_begin = 0;
    size_t expanded_end = 0;
    bool is_expanded = false;
  };

  struct Call {
    const Macro* macro = nullptr;
    Location location;
    std::vector<Argument> arguments;
    Tokens written;
    Tokens expanded;
  };

  MacroToken read(Macro*& macro);
  bool find_in_contexts();
  bool next_opens_call();
  MacroToken built_in_value(const Macro& macro, MacroToken name);
  void invoke(Macro& macro, const MacroToken& name);
  void collect_arguments(Call& call);
  void check_argument_count(Call& call) const;
  TokenSpan argument(Call& call, size_t index, bool as_written);
  void substitute(Call& call, std::span<const Replacement> items, Tokens& out);
  void append_item(Call& call, std::span<const Replacement> item, Tokens& out);
  void stringize(Tokens& out, size_t start, Location location);
  void paste(MacroToken& left, const MacroToken& right, Location location);
  void count_step(const Token& token);

  TokenSource& source_;
  const MacroTable& macros_;
  Output& output_;
  std::vector<Context> contexts_;

  // Kept between uses, so that expansion seldom allocates.
  std::vector<Tokens> spare_storage_;
  std::deque<Call> calls_;
  std::string scratch_;

  size_t call_depth_ = 0;
  uint64_t steps_ = 0;
  uint64_t steps_before_use_ = 0;
  uint64_t counter_ = 0;
  bool space_is_pending_ = false;
};

}  // namespace metalloid::msl::pp
