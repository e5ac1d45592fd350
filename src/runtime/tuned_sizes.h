#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "base/once_map.h"
#include "cache/tuning_store.h"
#include "runtime/state.h"

namespace metalloid::detail {

/// The tuned group sizes of one kernel on one kind of device. The disk is read
/// once for each class of grid; after that, a look-up takes no lock.
class TunedSizes {
 public:
  /// The process's one instance for this kernel, which is never destroyed.
  static TunedSizes& of(const DeviceState& device,
                        const backend::KernelSource& source);

  /// It may be illegal for this grid, since files can be edited.
  std::optional<Size3> find(const Size3& threads);

  /// Returns why it is kept in this process only, or an empty string.
  std::string put(const cache::TuningRecord& record);

 private:
  TunedSizes(std::string key, std::optional<std::string> folder)
      : key_(std::move(key)), folder_(std::move(folder)) {}

  std::string key_for(const Size3& threads) const;
  std::atomic<uint64_t>& slot_for(const Size3& threads);

  std::string key_;
  std::optional<std::string> folder_;

  /// Sixteen bits for each axis; 0 where nothing is tuned.
  OnceMap<uint32_t, std::atomic<uint64_t>> slots_;
};

}  // namespace metalloid::detail
