#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace metalloid {

struct CacheSize {
  /// Compiled kernels.
  uint64_t entries = 0;

  /// Of those, and of what the front end made of their sources.
  uint64_t size_bytes = 0;
};

struct CacheInfo {
  /// Empty for a user with no home folder.
  std::string folder;

  /// Why compiled kernels are not being stored there; empty if they are.
  std::string problem;
  CacheSize kernels;
  uint64_t max_bytes = 0;
  uint64_t tuning_results = 0;
};

struct CacheVerification {
  uint64_t sound_entries = 0;

  /// The paths of the entries that failed their check.
  std::vector<std::string> damaged;
};

/// The compile cache on disk (docs/cache.md). It needs no upkeep.
CacheInfo cache_info();

/// Checks every entry, and removes the damaged ones. This and clear_cache()
/// throw an Error for a folder that cannot be opened or is not trusted.
CacheVerification verify_cache();

/// Removes the compiled kernels, and returns how much that was. Tuning results
/// and all other files stay.
CacheSize clear_cache();

}  // namespace metalloid
