#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>

namespace metalloid::cli {

/// A file that takes its destination's place, whole, only at commit(). A link
/// is followed, and an existing file's permissions are kept.
class StagedFile {
 public:
  /// Throws unless the destination can be written.
  explicit StagedFile(std::string path);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  const std::string& destination() const { return destination_; }

  /// A pipe or a device cannot be replaced, so write() goes straight to it.
  bool is_stream() const { return is_stream_; }

  /// Gives the file its whole contents.
  void write(std::initializer_list<std::span<const std::byte>> parts);
  void commit();

 private:
  void create_temporary();
  [[noreturn]] void fail(int error_number) const;

  std::string path_;
  std::string destination_;
  std::string temporary_;
  bool is_stream_ = false;
};

}  // namespace metalloid::cli
