#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace metalloid {

/// The system's words for an errno value: "No such file or directory".
std::string describe_errno(int number);

/// A whole file. With none, errno says why. Of a file longer than `max_bytes`,
/// which may have no end, it reads only one byte more.
std::optional<std::string> read_file(const std::string& path,
                                     size_t max_bytes = SIZE_MAX / 2);

/// The same for a descriptor: the rest of its file, or all of these bytes.
std::optional<std::string> read_all(int file, size_t max_bytes = SIZE_MAX / 2);
bool write_all(int file, std::string_view bytes);

/// The real path, size and time of change, which differ once it is replaced.
std::string file_identity(const std::string& path);

/// Readers see the old file or the whole new one, never a part. A failure is an
/// Error, and leaves the old file as it was.
void write_file_atomically(const std::string& path, std::string_view contents);

/// A new private folder under TMPDIR, removed with all that it holds. Failure
/// to make one is a DeviceError.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  ~TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  const std::string& path() const { return path_; }
  std::string file(std::string_view name) const;

 private:
  std::string path_;
  int creator_process_;
};

}  // namespace metalloid
