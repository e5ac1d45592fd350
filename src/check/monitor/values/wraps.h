#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "check/monitor/memory/regions.h"
#include "check/monitor/recorder.h"

namespace metalloid::check {

/// Works out what an integer that has wrapped would have been. Where later
/// steps make up for the wrap, as a mask or a difference may, it is forgotten.
/// So is a hash, once its upper bits are taken.
class Wraps {
 public:
  struct Operand {
    uint64_t bits;
    uint32_t handle;
  };

  Wraps(Regions& regions, Recorder& recorder)
      : regions_(regions), recorder_(recorder) {}

  /// The result's handle, or 0.
  uint32_t derive(__rt::Step step, Operand a, Operand b, Site site);

  /// While a value is in memory. The handle may be a pointer's.
  void keep(const void* slot, uint64_t value, uint64_t handle);
  uint64_t find(const void* slot, uint64_t value) const;

  /// An access through a pointer with this handle.
  void access(uint64_t handle, uintptr_t address, ThreadId thread);

 private:
  struct Record {
    uint32_t handle = 0;
    int64_t exact = 0;
    int64_t actual = 0;
    bool is_hash = false;

    /// The first wrap.
    __rt::Step step = {};
    Site site = 0;
    uint64_t a = 0;
    uint64_t b = 0;
  };

  struct Kept {
    const void* slot = nullptr;
    uint64_t value = 0;
    uint64_t handle = 0;
  };

  /// Null if it is so old that its place has been taken.
  const Record* record_of(uint32_t handle) const;

  Regions& regions_;
  Recorder& recorder_;
  Mapping records_;
  uint32_t last_handle_ = 0;
  std::vector<Kept> kept_;
};

}  // namespace metalloid::check
