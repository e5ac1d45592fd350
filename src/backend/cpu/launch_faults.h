#pragma once

#include <atomic>
#include <mutex>

#include "backend/backend.h"
#include "base/small_buffer.h"
#include "prelude/entry/faults.h"

namespace metalloid::backend::cpu {

/// Gives one launch's guards their bounds, and gathers what they find.
class LaunchFaults {
 public:
  explicit LaunchFaults(const Launch& launch);

  const __rt::Bounds* bounds() const { return bounds_.span().data(); }

  /// Of each kind, it keeps the one of the lowest thread. Any thread may call
  /// it.
  void add(const __rt::Faults& found);

  /// A write is a LaunchError. A read is a warning, unless `has_warned`.
  void report(const msl::Entry& entry, std::atomic<bool>& has_warned) const;

 private:
  uint64_t lead_of(const __rt::Fault& fault) const;

  SmallBuffer<__rt::Bounds, 48> bounds_;
  std::mutex mutex_;
  __rt::Faults faults_ = {};
};

}  // namespace metalloid::backend::cpu
