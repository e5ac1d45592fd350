#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "metalloid/grid.h"

namespace metalloid::cache {

struct TuningRecord {
  Size3 group_size;

  /// These are for people who read the file.
  std::string kernel;
  std::string device;
  Size3 threads;
  double seconds = 0;
};

/// The winners of Kernel::tune, one JSON file each, so that processes which
/// tune at once lose nothing. A key is made of letters, digits and dashes.
class TuningStore {
 public:
  explicit TuningStore(std::string path) : path_(std::move(path)) {}

  /// Nothing for a file that is damaged or has another format's number. Each
  /// axis of a size is from 1 to 65,535.
  std::optional<Size3> find(const std::string& key) const;

  /// Returns why it failed, or an empty string.
  std::string put(const std::string& key, const TuningRecord& record) const;

  uint64_t count() const;

 private:
  std::string path_;
};

}  // namespace metalloid::cache
