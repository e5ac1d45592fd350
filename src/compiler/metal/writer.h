#pragma once

#include <clang/Lex/TokenConcatenation.h>

#include <map>
#include <string>

#include "compiler/frontend/unit.h"
#include "compiler/metal/pragmas.h"

namespace metalloid::compiler::metal {

/// Writes preprocessed tokens as text, each on the line that it came from, so
/// that the messages of Apple's compiler point into the user's files.
class Writer {
 public:
  Writer(Unit& unit, const std::vector<Pragma>& pragmas);

  /// With the pragmas between its tokens, and none before the first.
  void write(TokenRange range);
  void write_pragmas_before(size_t token);

  /// Text of our own, on one line.
  void write(llvm::StringRef text);

  /// What is written next counts as being on this token's line.
  void move_to(size_t token);

  std::string finish() { return std::move(text_) + '\n'; }

 private:
  void write_token(size_t index);

  const Tokens& tokens_;
  const clang::SourceManager& sources_;
  clang::TokenConcatenation concatenation_;

  /// Directives, by the token that follows them.
  std::map<size_t, std::string> pragmas_;
  std::string text_ = "#include <metal_stdlib>\n";

  /// The line is 0 if the next token needs a `#line`.
  llvm::StringRef file_;
  unsigned line_ = 0;
  size_t next_token_ = 0;
};

}  // namespace metalloid::compiler::metal
