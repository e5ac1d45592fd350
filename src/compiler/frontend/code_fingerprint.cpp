#include "compiler/frontend/code_fingerprint.h"

#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>

#include "base/embedded.h"
#include "base/hash.h"
#include "compiler/frontend/instance.h"

namespace metalloid::compiler {
namespace {

/// A digraph is spelt as what it stands for, and `and` as it is.
llvm::StringRef stored_spelling(const clang::Preprocessor& preprocessor,
                                const clang::Token& token,
                                llvm::SmallVectorImpl<char>& room) {
  const char* symbol = clang::tok::getPunctuatorSpelling(token.getKind());
  return symbol != nullptr && token.getIdentifierInfo() == nullptr
             ? symbol
             : preprocessor.getSpelling(token, room);
}

/// Adds each pragma to the text as one token, with its spaces.
class PragmaRecorder : public clang::PragmaHandler {
 public:
  explicit PragmaRecorder(std::string& text) : text_(text) {}

  void HandlePragma(clang::Preprocessor& preprocessor,
                    clang::PragmaIntroducer /*introducer*/,
                    clang::Token& token) override {
    std::string words;
    bool expands = false;
    llvm::SmallString<64> room;
    for (clang::Token last = token;
         !token.isOneOf(clang::tok::eod, clang::tok::eof);) {
      if (!words.empty() &&
          (token.hasLeadingSpace() || may_merge(preprocessor, last, token))) {
        words += ' ';
      }
      words += stored_spelling(preprocessor, token, room);
      expands |=
          words == "unroll" || words == "clang loop" || words == "GCC unroll";
      last = token;
      expands ? preprocessor.Lex(token)
              : preprocessor.LexUnexpandedToken(token);
    }
    if (!words.empty()) {
      text_.append(words).push_back('\0');
    }
  }

 private:
  static bool may_merge(const clang::Preprocessor& preprocessor,
                        const clang::Token& left, const clang::Token& right) {
    const clang::SourceManager& sources = preprocessor.getSourceManager();
    const auto symbol_of = [](const clang::Token& token) {
      return clang::tok::getPunctuatorSpelling(token.getKind());
    };
    const auto stands_alone = [&](const clang::Token& token) {
      return symbol_of(token) != nullptr &&
             llvm::StringRef("()[]{},;?~").contains(*symbol_of(token));
    };
    const bool were_adjacent =
        sources.getCharacterData(left.getLocation()) + left.getLength() ==
        sources.getCharacterData(right.getLocation());
    return !were_adjacent && !stands_alone(left) && !stands_alone(right) &&
           (left.is(clang::tok::numeric_constant) ||
            right.is(clang::tok::numeric_constant) ||
            (symbol_of(left) == nullptr) == (symbol_of(right) == nullptr));
  }

  std::string& text_;
};

/// Leaves Clang only `once`, `push_macro` and `pop_macro`.
void record_pragmas(clang::Preprocessor& preprocessor, std::string& text) {
  for (const char* name :
       {"clang", "GCC", "mark", "message", "region", "endregion"}) {
    // A handler is removed by its name alone.
    clang::EmptyPragmaHandler namesake(name);
    preprocessor.RemovePragmaHandler(&namesake);
  }
  preprocessor.AddPragmaHandler(new PragmaRecorder(text));
}

}  // namespace

std::string code_fingerprint_of(const msl::SourceInput& input) {
  std::string text;
  Instance instance(
      input, Instance::Purpose::preprocess,
      find_embedded(prelude_files(), "fingerprint.h").value_or(""));
  instance.clang().getDiagnostics().setSuppressAllDiagnostics(true);
  clang::Preprocessor& preprocessor = instance.clang().getPreprocessor();
  record_pragmas(preprocessor, text);
  preprocessor.EnterMainSourceFile();
  llvm::SmallString<64> room;
  clang::Token token;
  for (preprocessor.Lex(token); token.isNot(clang::tok::eof);
       preprocessor.Lex(token)) {
    if (!token.isAnnotation()) {
      text.append(stored_spelling(preprocessor, token, room)).push_back('\0');
    }
  }
  return Hasher().add(text).hex();
}

}  // namespace metalloid::compiler
