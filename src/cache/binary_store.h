#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cache/folder.h"
#include "metalloid/cache.h"

namespace metalloid::cache {

/// Compiled code on disk, which any number of processes may share. There are no
/// locks: an entry appears whole under its name, carries its key and a
/// checksum, and is checked at each reading. No fault of the disk is an error
/// here.
///
/// A key is 32 lower-case hexadecimal digits, as Hasher gives.
class BinaryStore {
 public:
  static constexpr uint64_t default_max_bytes = uint64_t{512} << 20;

  explicit BinaryStore(std::string path, uint64_t max_bytes = default_max_bytes)
      : path_(std::move(path)), max_bytes_(max_bytes) {}

  /// The same store, for the front end's results. They share the room with the
  /// binaries, and are checked and removed with them, but are not counted as
  /// entries.
  BinaryStore for_front_end() const;

  /// Exactly what was put under this key, or nothing. A damaged entry is
  /// dropped.
  std::optional<std::string> find(const std::string& key) const;

  /// Makes room by removing the entries that were used longest ago.
  void put(const std::string& key, std::string_view binary) const;

  /// Removes an entry, and says why on standard error.
  void drop(const std::string& key, std::string_view reason) const;

  /// The file that holds, or would hold, an entry.
  std::string path_of(const std::string& key) const;

  CacheSize size() const;
  CacheVerification verify() const;

  /// Removes entries and their drafts, and no other file. Returns what went.
  CacheSize clear() const;

 private:
  std::string name_of(std::string_view key) const;
  Folder shard_of(const std::string& key, Folder::IfMissing if_missing) const;
  std::vector<Folder> shards() const;
  uint64_t max_shard_bytes() const;

  std::string path_;
  uint64_t max_bytes_;
  bool is_for_front_end_ = false;
};

}  // namespace metalloid::cache
