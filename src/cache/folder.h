#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"

namespace metalloid::cache {

struct FileStatus {
  std::string name;
  uint64_t size_bytes = 0;

  /// When it was last written or touched, since the epoch.
  std::chrono::nanoseconds used_at{};
};

struct FileContents {
  enum class State : uint8_t {
    read,
    /// It is absent, or reading failed, which says nothing of what it holds.
    unavailable,
    /// It is no plain file, is too large, or another user could have written
    /// it.
    suspect,
  };

  State state = State::unavailable;
  std::string bytes;
};

/// An open folder that no other user can write to. All access goes through the
/// one handle that was checked, so moving folders about cannot redirect it.
/// Nothing here throws: a Folder that could not be opened is false, and empty.
class Folder {
 public:
  enum class IfMissing : uint8_t { fail, create };

  static Folder open(const std::string& path, IfMissing if_missing);
  Folder child(const std::string& name, IfMissing if_missing) const;

  explicit operator bool() const { return static_cast<bool>(descriptor_); }
  const std::string& path() const { return path_; }

  /// Why it could not be opened. Empty if it merely does not exist.
  const std::string& problem() const { return problem_; }
  bool is_untrusted() const { return is_untrusted_; }
  bool is_writable() const;

  /// Everything in it but folders.
  std::vector<FileStatus> files() const;
  FileContents read(const std::string& name, uint64_t max_bytes) const;

  /// Writes a draft, reads it back, and only then gives it the name. Returns
  /// why it failed, or an empty string.
  std::string publish(const std::string& name, std::string_view bytes) const;
  bool remove(const std::string& name) const;
  void touch(const std::string& name) const;

  /// The name that a draft is to get; empty for a file that is no draft.
  static std::string_view target_of_draft(std::string_view name);

 private:
  Folder(Descriptor descriptor, int open_errno, std::string path);

  Descriptor descriptor_;
  std::string path_;
  std::string problem_;
  bool is_untrusted_ = false;
};

/// Says once in a process, on standard error, that a folder is not trusted.
void warn_if_untrusted(const Folder& folder);

}  // namespace metalloid::cache
