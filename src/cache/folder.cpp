#include "cache/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "base/files.h"
#include "base/format.h"
#include "base/hash.h"
#include "base/log.h"

namespace metalloid::cache {
namespace {

constexpr int folder_flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
constexpr std::string_view draft_marker = ".draft-";

/// Many systems give each user a group of one, and make new folders writable by
/// it.
bool is_private_group(gid_t id) {
  std::array<char, 4096> user_text{};
  std::array<char, 4096> group_text{};
  passwd user{};
  group members{};
  passwd* found_user = nullptr;
  group* found_group = nullptr;
  getpwuid_r(geteuid(), &user, user_text.data(), user_text.size(), &found_user);
  getgrgid_r(id, &members, group_text.data(), group_text.size(), &found_group);
  return found_user != nullptr && found_group != nullptr && id != 0 &&
         user.pw_gid == id && members.gr_mem[0] == nullptr &&
         std::string_view(user.pw_name) == members.gr_name;
}

bool others_can_write(const struct stat& status) {
  return (status.st_uid != geteuid() && status.st_uid != 0) ||
         (status.st_mode & S_IWOTH) != 0 ||
         ((status.st_mode & S_IWGRP) != 0 && !is_private_group(status.st_gid));
}

/// Leaves errno as the last step set it.
void make_folders(const std::string& path) {
  for (size_t end = path.find('/', 1); end != std::string::npos;
       end = path.find('/', end + 1)) {
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
  mkdir(path.c_str(), S_IRWXU);
}

std::chrono::nanoseconds time_of(const struct stat& status) {
#ifdef __APPLE__
  const timespec& time = status.st_mtimespec;
#else
  const timespec& time = status.st_mtim;
#endif
  return std::chrono::seconds(time.tv_sec) +
         std::chrono::nanoseconds(time.tv_nsec);
}

/// Machines that share a folder have process numbers in common, but hardly a
/// nanosecond as well. Creating the file exclusively settles the rest.
std::string draft_name(const std::string& name) {
  static std::atomic<uint64_t> counter = 0;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const std::string mark = Hasher()
                               .add(static_cast<uint64_t>(now.count()))
                               .add(static_cast<uint64_t>(getpid()))
                               .add(counter++)
                               .hex();
  return formatted("{}{}{}", name, draft_marker, mark.substr(0, 16));
}

}  // namespace

Folder::Folder(Descriptor descriptor, int open_errno, std::string path)
    : path_(std::move(path)) {
  struct stat status = {};
  if (!descriptor) {
    if (open_errno != ENOENT) {
      problem_ =
          formatted("cannot open '{}': {}", path_, describe_errno(open_errno));
    }
  } else if (fstat(descriptor.get(), &status) != 0 ||
             others_can_write(status)) {
    is_untrusted_ = true;
    problem_ = formatted(
        "other users can write to '{}', so it is not trusted with native "
        "code. Make it yours alone (chmod go-w), or set METALLOID_CACHE_DIR to "
        "a folder that is",
        path_);
  } else {
    descriptor_ = std::move(descriptor);
  }
}

Folder Folder::open(const std::string& path, IfMissing if_missing) {
  Descriptor folder(::open(path.c_str(), folder_flags));
  if (!folder && errno == ENOENT && if_missing == IfMissing::create) {
    make_folders(path);
    folder = Descriptor(::open(path.c_str(), folder_flags));
  }
  const int cause = errno;
  return {std::move(folder), cause, path};
}

Folder Folder::child(const std::string& name, IfMissing if_missing) const {
  if (!descriptor_) {
    Folder closed(Descriptor(), ENOENT, path_);
    closed.problem_ = problem_;
    closed.is_untrusted_ = is_untrusted_;
    return closed;
  }
  if (if_missing == IfMissing::create) {
    mkdirat(descriptor_.get(), name.c_str(), S_IRWXU);
  }
  Descriptor folder(
      openat(descriptor_.get(), name.c_str(), folder_flags | O_NOFOLLOW));
  const int cause = errno;
  return {std::move(folder), cause, formatted("{}/{}", path_, name)};
}

bool Folder::is_writable() const {
  return faccessat(descriptor_.get(), ".", W_OK, AT_EACCESS) == 0;
}

std::vector<FileStatus> Folder::files() const {
  const int number = openat(descriptor_.get(), ".", folder_flags);
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(number),
                                                    closedir);
  std::vector<FileStatus> found;
  if (!listing) {
    Descriptor(number).close();
    return found;
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this call's own.
  while (const dirent* item = readdir(listing.get())) {
    struct stat status = {};
    if (fstatat(number, item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        !S_ISDIR(status.st_mode)) {
      found.push_back({item->d_name, static_cast<uint64_t>(status.st_size),
                       time_of(status)});
    }
  }
  return found;
}

FileContents Folder::read(const std::string& name, uint64_t max_bytes) const {
  using State = FileContents::State;
  // Opening a pipe would otherwise wait for a writer.
  const Descriptor file(openat(descriptor_.get(), name.c_str(),
                               O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status = {};
  if (!file || fstat(file.get(), &status) != 0) {
    return {errno == ELOOP ? State::suspect : State::unavailable};
  }
  if (!S_ISREG(status.st_mode) || others_can_write(status) ||
      static_cast<uint64_t>(status.st_size) > max_bytes) {
    return {State::suspect};
  }
  auto bytes = read_all(file.get());
  return bytes ? FileContents{State::read, std::move(*bytes)} : FileContents{};
}

std::string Folder::publish(const std::string& name,
                            std::string_view bytes) const {
  if (!descriptor_) {
    return problem_.empty() ? formatted("cannot make '{}'", path_) : problem_;
  }
  const int folder = descriptor_.get();
  const std::string draft = draft_name(name);
  Descriptor file(openat(folder, draft.c_str(),
                         O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  // There is no fsync: what a power cut tears fails its check on reading.
  const bool is_written = file && write_all(file.get(), bytes) && file.close();
  std::string cause;
  if (is_written && read(draft, bytes.size()).bytes != bytes) {
    cause = "it does not read back as it was written";
  } else if (is_written &&
             renameat(folder, draft.c_str(), folder, name.c_str()) == 0) {
    return {};
  } else {
    cause = describe_errno(errno);
  }
  remove(draft);
  return formatted("cannot write to '{}': {}", path_, cause);
}

bool Folder::remove(const std::string& name) const {
  return unlinkat(descriptor_.get(), name.c_str(), 0) == 0 ||
         unlinkat(descriptor_.get(), name.c_str(), AT_REMOVEDIR) == 0;
}

void Folder::touch(const std::string& name) const {
  utimensat(descriptor_.get(), name.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

std::string_view Folder::target_of_draft(std::string_view name) {
  const size_t marker = name.rfind(draft_marker);
  return marker == std::string_view::npos ? "" : name.substr(0, marker);
}

void warn_if_untrusted(const Folder& folder) {
  static std::atomic<bool> has_warned = false;
  if (folder.is_untrusted() && !has_warned.exchange(true)) {
    write_log_line(formatted("the cache is off: {}.", folder.problem()));
  }
}

}  // namespace metalloid::cache
