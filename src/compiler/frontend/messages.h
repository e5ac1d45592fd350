#pragma once

#include <clang/Basic/Diagnostic.h>

#include <functional>
#include <string>
#include <vector>

namespace clang {
class CompilerInstance;
}  // namespace clang

namespace metalloid::compiler {

/// One error as it is shown, with its source line, caret and notes.
struct Message {
  std::string text;
  clang::SourceLocation location;

  /// The code that led to it, which for a template is the outermost use.
  clang::SourceLocation origin;

  /// The parser's token at the time.
  clang::SourceLocation progress;
};

/// Collects Clang's errors, in MSL's words.
class Messages : public clang::DiagnosticConsumer {
 public:
  explicit Messages(clang::CompilerInstance& compiler) : compiler_(compiler) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override;

  /// An error of our own, as Clang would show it.
  std::string error_text(clang::SourceLocation location,
                         llvm::StringRef cause) const;

  /// Throws the first few errors as a CompileError, if there are any.
  void throw_errors() const;

  std::vector<Message> errors;

  /// Those of `#warning`.
  std::vector<std::string> warnings;
  std::function<clang::SourceLocation()> progress;

 private:
  std::string shown(clang::DiagnosticsEngine::Level level,
                    clang::SourceLocation location, llvm::StringRef text,
                    llvm::ArrayRef<clang::CharSourceRange> ranges) const;
  void add_error(const clang::Diagnostic& diagnostic, llvm::StringRef text);

  clang::CompilerInstance& compiler_;
  int notes_left_ = 0;
};

/// Adds an error of our own to those of the parse.
void report_error(clang::DiagnosticsEngine& engine,
                  clang::SourceLocation location, llvm::StringRef cause);

/// "file:line", as `#line` has it.
std::string place_of(const clang::SourceManager& sources,
                     clang::SourceLocation location);

}  // namespace metalloid::compiler
