#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "check/launch.h"
#include "check/log.h"
#include "check/monitor/shadow.h"
#include "check/process/mapping.h"
#include "prelude/check/interface.h"

namespace metalloid::check {

/// A threadgroup variable, or a buffer with any others that overlap it.
struct Region {
  /// One name for a part of it. Offsets are from the region's start.
  struct View {
    const char* name;
    uint64_t begin;
    uint64_t end;
    uint64_t pointer;
    uint64_t element_bytes;
    bool is_writable;
    bool is_output;
    bool may_have_padding;
  };

  uintptr_t start = 0;
  uint64_t size_bytes = 0;

  /// Null unless the kernel may write it.
  ShadowPage* pages = nullptr;
  bool is_threadgroup = false;

  /// Reading a byte that this launch has not written is a fault.
  bool starts_unwritten = false;

  /// Its elements are structs or 3-vectors, so some bytes may go unwritten.
  bool may_have_padding = false;
  std::vector<View> views;
  Mapping shadow;

  /// Names the buffer and the place of a fault at `offset`.
  void describe(Fault& fault, int64_t offset) const;
};

/// All memory that a kernel's threads share. Each region lies far from the
/// others, in a window of its own, so an address tells which one was meant,
/// and a stray access does no harm. For the child process only.
class Regions {
 public:
  /// Gives each of the threadgroup `variables` its address.
  Regions(const Launch& launch, std::span<__rt::Variable> variables);

  /// The region whose window holds this address, if any.
  Region* find(uintptr_t address) {
    const uint64_t window = (address - base_) >> window_bits_;
    return window < count_ ? &regions_[window] : nullptr;
  }

  /// For an address past every window: the region that it would be in or just
  /// after, but for its high bits.
  const Region* guess(uintptr_t address) const;

  /// An address for each of the entry's parameters.
  const std::vector<void*>& arguments() const { return arguments_; }
  const std::vector<Region>& all() const { return regions_; }

 private:
  Region& add(uint64_t size_bytes, uint64_t offset_in_page, bool is_writable);
  void* add_threadgroup(const __rt::Variable& variable);
  void add_overlapping(const std::vector<const Buffer*>& buffers);

  int window_bits_ = 0;
  Mapping windows_;
  uintptr_t base_ = 0;
  uint64_t count_ = 0;
  std::vector<Region> regions_;
  std::vector<void*> arguments_;
};

}  // namespace metalloid::check
