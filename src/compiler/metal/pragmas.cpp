#include "compiler/metal/pragmas.h"

#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>

#include "base/format.h"
#include "compiler/frontend/tokens.h"

namespace metalloid::compiler::metal {
namespace {

/// Takes each pragma of one family that the preprocessor does not obey itself.
class PragmaRecorder : public clang::PragmaHandler {
 public:
  PragmaRecorder(llvm::StringRef family, std::vector<Pragma>& pragmas)
      : family_(family), pragmas_(pragmas) {}

  void HandlePragma(clang::Preprocessor& preprocessor,
                    clang::PragmaIntroducer /*introducer*/,
                    clang::Token& token) override {
    Pragma pragma = {preprocessor.getTokenCount(), family_.str()};
    for (; token.isNot(clang::tok::eod); preprocessor.Lex(token)) {
      pragma.text += pragma.text.empty() ? "" : " ";
      pragma.text += preprocessor.getSpelling(token);
    }
    pragmas_.push_back(std::move(pragma));
  }

 private:
  llvm::StringRef family_;
  std::vector<Pragma>& pragmas_;
};

/// Some of Clang's warnings are errors unless they are switched off.
class SilenceRecorder : public clang::PPCallbacks {
 public:
  SilenceRecorder(const clang::Preprocessor& preprocessor,
                  std::vector<Pragma>& pragmas)
      : preprocessor_(preprocessor), pragmas_(pragmas) {}

  void PragmaDiagnostic(clang::SourceLocation /*location*/,
                        llvm::StringRef /*family*/,
                        clang::diag::Severity severity,
                        llvm::StringRef warning) override {
    if (severity == clang::diag::Severity::Ignored) {
      pragmas_.push_back(
          {preprocessor_.getTokenCount(),
           formatted("clang diagnostic ignored \"{}\"", warning.str())});
    }
  }

 private:
  const clang::Preprocessor& preprocessor_;
  std::vector<Pragma>& pragmas_;
};

}  // namespace

std::vector<Pragma> pragmas_of(const msl::SourceInput& input) {
  std::vector<Pragma> pragmas;
  Instance instance(input, Instance::Purpose::compile);
  clang::Preprocessor& preprocessor = instance.clang().getPreprocessor();
  for (const char* family : {"", "clang", "GCC"}) {
    preprocessor.AddPragmaHandler(family, new PragmaRecorder(family, pragmas));
  }
  preprocessor.addPPCallbacks(
      std::make_unique<SilenceRecorder>(preprocessor, pragmas));
  preprocessor.EnterMainSourceFile();
  const Tokens tokens(instance);
  return pragmas;
}

}  // namespace metalloid::compiler::metal
