#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <deque>
#include <map>
#include <optional>

#include "compiler/source.h"

namespace metalloid::compiler {

/// Where the files of prelude/ appear. Any `metal_*` is in its folder `empty`.
inline constexpr llvm::StringLiteral prelude_folder = "/<metalloid>";

/// UTF-8 for text with a byte-order mark. Other bytes stay as they are.
std::string decoded_source(llvm::StringRef bytes);

/// All that Clang can read. Each path is looked up on disk once, or else in the
/// lookups that the input brings.
class SourceFiles : public llvm::vfs::ProxyFileSystem {
 public:
  /// The main file and the precompiled header are not for it to look up.
  SourceFiles(const msl::SourceInput& input, std::string main_path,
              std::string header_path);

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine& path) override;
  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(
      const llvm::Twine& path) override;

  std::vector<msl::PathLookup> lookups() const {
    return {lookups_.begin(), lookups_.end()};
  }

  /// Throws CompileError if a file was too large, or was no regular file.
  void throw_if_refused() const;

 private:
  msl::PathLookup read_from_disk(const std::string& path);
  const msl::PathLookup& look_up(const std::string& path);
  void count_bytes(const std::string& path, uint64_t size);

  std::string main_path_;
  std::string header_path_;
  bool reads_disk_;
  std::deque<msl::PathLookup> lookups_;
  std::deque<msl::PathLookup> built_ins_;
  llvm::StringMap<const msl::PathLookup*> by_path_;
  std::map<llvm::sys::fs::UniqueID, uint32_t> identities_;
  uint64_t total_bytes_ = 0;
  std::string refusal_;
};

}  // namespace metalloid::compiler
