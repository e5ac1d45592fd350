#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "msl/preprocess/expander.h"
#include "msl/preprocess/includes.h"
#include "msl/preprocess/line_lexer.h"

namespace metalloid::msl::pp {

/// Reads files, obeys their directives, and sends the rest of their text
/// through the expander to the output.
class DirectiveReader final : private TokenSource {
 public:
  DirectiveReader(Includes& includes, Output& output);

  /// Reads the file and all that it includes. Its macros stay defined.
  void read(SourceFile& file);

  /// `name` is "NAME" or "NAME(a, b)".
  void define(const std::string& name, const std::string& value);

 private:
  struct Conditional {
    Location location;
    bool was_taken = false;
    bool has_else = false;

    /// Set while it may be an include guard around the whole file.
    std::string_view guard;
  };

  struct OpenFile {
    SourceFile* file;
    LineLexer lexer;

    /// What `#line` changes.
    uint32_t shown_file;
    uint32_t line_offset = 0;

    std::vector<Conditional> conditionals;
    bool is_at_start = true;
  };

  MacroToken next_in_text() override;
  bool next_in_text_opens_call() override;

  void push_file(SourceFile& file, Location location);
  void pop_file();
  MacroToken take_token();
  TokenSpan take_line();
  void skip_line();

  std::optional<MacroToken> obey(Location location, bool is_first_in_file);
  void include(Location location, bool only_once);
  std::string header_name(TokenSpan tokens, Location location);
  void set_line(TokenSpan tokens, Location location);
  std::optional<MacroToken> pragma(TokenSpan tokens, Location location);
  std::optional<MacroToken> pragma_operator(Location location);

  void open_conditional(std::string_view directive, Location location,
                        bool is_first_in_file);
  bool enter_branch(std::string_view directive, Location location);
  void skip_branches();
  bool test(std::string_view directive, Location location);
  bool answer_defined(Location location);
  bool answer_query(std::string_view query, Location location);
  std::string_view macro_name(std::string_view directive, Location location);

  Includes& includes_;
  Output& output_;
  MacroTable macros_;
  Expander expander_;
  std::vector<OpenFile> open_files_;
  std::map<std::string, uint32_t> line_files_;
  Tokens line_;
  uint64_t bytes_entered_ = 0;
};

}  // namespace metalloid::msl::pp
