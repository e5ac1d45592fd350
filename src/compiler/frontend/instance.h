#pragma once

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>

#include <memory>

#include "compiler/frontend/messages.h"
#include "compiler/frontend/source_files.h"

namespace metalloid::compiler {

/// Clang, set up for our dialect and one source, before its first token. The
/// input must outlive it.
class Instance {
 public:
  enum class Purpose : uint8_t {
    compile,
    /// With signed overflow marked.
    check,
    /// The source is the standard library.
    precompile,
    /// Without the library, and without Clang's own macros.
    preprocess,
  };

  /// `more_macros` are directives that are read before the input's defines.
  Instance(const msl::SourceInput& input, Purpose purpose,
           llvm::StringRef more_macros = {});
  ~Instance();
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  clang::CompilerInstance& clang() { return clang_; }
  Messages& messages() { return messages_; }
  SourceFiles& files() { return *files_; }

 private:
  void configure(const msl::SourceInput& input, Purpose purpose,
                 const std::string& main_path, const std::string& header_path);

  clang::CompilerInstance clang_;
  Messages messages_{clang_};
  llvm::IntrusiveRefCntPtr<SourceFiles> files_;
  std::unique_ptr<clang::FrontendAction> action_;
};

}  // namespace metalloid::compiler
