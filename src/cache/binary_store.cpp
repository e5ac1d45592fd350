#include "cache/binary_store.h"

#include <algorithm>

#include "base/format.h"
#include "base/hash.h"
#include "base/log.h"

namespace metalloid::cache {
namespace {

using IfMissing = Folder::IfMissing;

// A key's first digit names its shard. Each has an equal share of the room, so
// a write needs to look through only one.
constexpr std::string_view digits = "0123456789abcdef";
constexpr size_t key_length = 32;
constexpr std::string_view kernel_suffix = ".kernel";
constexpr std::string_view front_end_suffix = ".front";

// No writer takes this long, so an older draft is of one that was killed.
constexpr std::chrono::minutes draft_lifetime(10);

std::string shard_name(char digit) { return formatted("kernels-{}", digit); }

bool is_entry(std::string_view name) {
  return name.find_first_not_of(digits) == key_length &&
         (name.substr(key_length) == kernel_suffix ||
          name.substr(key_length) == front_end_suffix);
}

bool is_draft(std::string_view name) {
  return is_entry(Folder::target_of_draft(name));
}

std::vector<FileStatus> our_files(const Folder& shard) {
  std::vector<FileStatus> files = shard.files();
  std::erase_if(files, [](const FileStatus& file) {
    return !is_entry(file.name) && !is_draft(file.name);
  });
  return files;
}

/// An entry is this one line, and then the binary.
std::string header_of(std::string_view key, std::string_view binary) {
  return formatted("metalloid-kernel 1 {} {} {}\n", key, binary.size(),
                   Hasher().add(binary).hex());
}

std::optional<std::string> binary_in(const FileContents& file,
                                     std::string_view key) {
  const std::string_view bytes = file.bytes;
  const size_t start = bytes.find('\n') + 1;
  if (bytes.substr(0, start) != header_of(key, bytes.substr(start))) {
    return std::nullopt;
  }
  return std::string(bytes.substr(start));
}

bool is_abandoned(const FileStatus& file) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return is_draft(file.name) && now - file.used_at > draft_lifetime;
}

/// Keeps the entry called `newest` whatever its time says: clocks differ.
void trim(const Folder& shard, uint64_t max_bytes, const std::string& newest) {
  std::vector<FileStatus> files = our_files(shard);
  std::ranges::sort(files, {}, &FileStatus::used_at);
  uint64_t total_bytes = 0;
  for (const FileStatus& file : files) {
    total_bytes += file.size_bytes;
  }
  for (const FileStatus& file : files) {
    if (file.name != newest &&
        (total_bytes > max_bytes || is_abandoned(file))) {
      shard.remove(file.name);
      total_bytes -= file.size_bytes;
    }
  }
}

void count(const FileStatus& file, CacheSize& size) {
  size.entries += file.name.ends_with(kernel_suffix) ? 1 : 0;
  size.size_bytes += file.size_bytes;
}

}  // namespace

BinaryStore BinaryStore::for_front_end() const {
  BinaryStore store = *this;
  store.is_for_front_end_ = true;
  return store;
}

std::optional<std::string> BinaryStore::find(const std::string& key) const {
  const Folder shard = shard_of(key, IfMissing::fail);
  const FileContents file = shard.read(name_of(key), max_shard_bytes());
  if (file.state == FileContents::State::unavailable) {
    return std::nullopt;
  }
  auto binary = binary_in(file, key);
  if (binary) {
    shard.touch(name_of(key));
  } else {
    drop(key, file.state == FileContents::State::suspect
                  ? "it is not a file that this user's cache wrote"
                  : "it is damaged");
  }
  return binary;
}

void BinaryStore::put(const std::string& key, std::string_view binary) const {
  const std::string entry = header_of(key, binary).append(binary);
  if (entry.size() > max_shard_bytes()) {
    log_line("not cached: {} bytes is too large for an entry", entry.size());
    return;
  }
  const Folder shard = shard_of(key, IfMissing::create);
  const std::string problem = shard.publish(name_of(key), entry);
  if (!problem.empty()) {
    log_line("not cached: {}", problem);
  }
  trim(shard, max_shard_bytes(), name_of(key));
}

void BinaryStore::drop(const std::string& key, std::string_view reason) const {
  shard_of(key, IfMissing::fail).remove(name_of(key));
  write_log_line(
      formatted("rebuilding the cache entry '{}': {}", path_of(key), reason));
}

std::string BinaryStore::path_of(const std::string& key) const {
  return formatted("{}/{}/{}", path_, shard_name(key.front()), name_of(key));
}

CacheSize BinaryStore::size() const {
  CacheSize size;
  for (const Folder& shard : shards()) {
    for (const FileStatus& file : our_files(shard)) {
      count(file, size);
    }
  }
  return size;
}

CacheVerification BinaryStore::verify() const {
  CacheVerification result;
  for (const Folder& shard : shards()) {
    for (const FileStatus& status : our_files(shard)) {
      if (is_abandoned(status)) {
        shard.remove(status.name);
      }
      const FileContents file = is_entry(status.name)
                                    ? shard.read(status.name, max_shard_bytes())
                                    : FileContents{};
      if (file.state == FileContents::State::unavailable) {
        continue;
      }
      if (binary_in(file, status.name.substr(0, key_length))) {
        result.sound_entries += status.name.ends_with(kernel_suffix) ? 1 : 0;
      } else {
        shard.remove(status.name);
        result.damaged.push_back(formatted("{}/{}", shard.path(), status.name));
      }
    }
  }
  return result;
}

CacheSize BinaryStore::clear() const {
  CacheSize removed;
  for (const Folder& shard : shards()) {
    for (const FileStatus& file : our_files(shard)) {
      if (shard.remove(file.name)) {
        count(file, removed);
      }
    }
  }
  return removed;
}

std::string BinaryStore::name_of(std::string_view key) const {
  return formatted("{}{}", key,
                   is_for_front_end_ ? front_end_suffix : kernel_suffix);
}

Folder BinaryStore::shard_of(const std::string& key,
                             IfMissing if_missing) const {
  Folder shard = Folder::open(path_, if_missing)
                     .child(shard_name(key.front()), if_missing);
  warn_if_untrusted(shard);
  return shard;
}

std::vector<Folder> BinaryStore::shards() const {
  const Folder root = Folder::open(path_, IfMissing::fail);
  std::vector<Folder> found;
  for (const char digit : digits) {
    found.push_back(root.child(shard_name(digit), IfMissing::fail));
  }
  return found;
}

uint64_t BinaryStore::max_shard_bytes() const {
  return max_bytes_ / digits.size();
}

}  // namespace metalloid::cache
