#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/descriptor.h"
#include "base/environment.h"
#include "base/format.h"
#include "metalloid/error.h"

namespace metalloid {
namespace {

// macOS refuses a single transfer of 2 GB or more.
constexpr size_t max_transfer_bytes = size_t{1} << 30;

Descriptor create_beside(const std::string& path, std::string& new_path) {
  static std::atomic<uint64_t> counter = 0;
  for (;;) {
    new_path = formatted("{}.{}-{}.tmp", path, getpid(), counter++);
    Descriptor file(::open(new_path.c_str(),
                           O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file || errno != EEXIST) {
      return file;
    }
  }
}

}  // namespace

std::string describe_errno(int number) {
  return std::generic_category().message(number);
}

std::optional<std::string> read_file(const std::string& path,
                                     size_t max_bytes) {
  if (path.find('\0') != std::string::npos) {
    errno = EINVAL;
    return std::nullopt;
  }
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? read_all(file.get(), max_bytes) : std::nullopt;
}

std::optional<std::string> read_all(int file, size_t max_bytes) {
  struct stat status = {};
  if (fstat(file, &status) != 0) {
    return std::nullopt;
  }
  // The size is only a hint: pipes and /proc report none.
  std::string contents(
      std::min(static_cast<size_t>(status.st_size) + 512, max_bytes + 1), '\0');
  size_t length = 0;
  for (;;) {
    if (length == contents.size()) {
      contents.resize(std::min(2 * length, max_bytes + 1));
    }
    const ssize_t count =
        ::read(file, contents.data() + length,
               std::min(contents.size() - length, max_transfer_bytes));
    if (count == 0) {
      contents.resize(length);
      return contents;
    }
    if (count > 0) {
      length += static_cast<size_t>(count);
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
}

bool write_all(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        ::write(file, bytes.data(), std::min(bytes.size(), max_transfer_bytes));
    if (count < 0 && errno != EINTR) {
      return false;
    }
    bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  }
  return true;
}

std::string file_identity(const std::string& path) {
  std::error_code ignored;
  const std::filesystem::path real = std::filesystem::canonical(path, ignored);
  struct stat status = {};
  stat(path.c_str(), &status);
  return formatted("{} {} {}", real.string(), status.st_size, status.st_mtime);
}

void write_file_atomically(const std::string& path, std::string_view contents) {
  std::string new_path;
  Descriptor file = create_beside(path, new_path);
  if (file && write_all(file.get(), contents) && file.close() &&
      std::rename(new_path.c_str(), path.c_str()) == 0) {
    return;
  }
  const int cause = errno;
  ::unlink(new_path.c_str());
  throw Error(
      formatted("[write] Cannot write '{}': {}. Check that its folder exists, "
                "is writable and has room.",
                path, describe_errno(cause)));
}

TemporaryDirectory::TemporaryDirectory() : creator_process_(getpid()) {
  const std::string parent = environment_variable("TMPDIR").value_or("/tmp");
  std::error_code ignored;
  path_ = std::filesystem::absolute(parent, ignored) / "metalloid-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) {
    throw DeviceError(
        formatted("[temporary folder] Cannot make a folder in '{}': {}. Set "
                  "TMPDIR to a writable folder.",
                  parent, describe_errno(errno)));
  }
}

TemporaryDirectory::~TemporaryDirectory() {
  // A forked child must not remove what its parent still uses.
  if (getpid() == creator_process_) {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
}

std::string TemporaryDirectory::file(std::string_view name) const {
  return formatted("{}/{}", path_, name);
}

}  // namespace metalloid
