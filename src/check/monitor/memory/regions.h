#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "check/launch.h"
#include "check/log.h"
#include "check/monitor/memory/shadow.h"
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

    /// See __rt::Variable.
    const unsigned char* value_bits;

    /// For a byte at this offset in the region.
    uint8_t value_bits_at(uint64_t offset) const {
      return value_bits != nullptr
                 ? value_bits[(offset - begin) % element_bytes]
                 : 0xff;
    }
  };

  uintptr_t start = 0;
  uint64_t size_bytes = 0;

  /// Null unless the kernel may write it.
  ShadowPage* pages = nullptr;
  bool is_threadgroup = false;

  /// Reading a byte that this launch has not written is a fault.
  bool starts_unwritten = false;
  std::vector<View> views;
  Mapping shadow;

  /// 0 if it has several views.
  __rt::Row sole_row = 0;

  /// The running group has stored undefined values in this threadgroup memory.
  /// Each byte then has a mask and a tag.
  bool has_undefined = false;
  std::vector<uint8_t> masks;
  std::vector<__rt::Tag> tags;

  /// Names the buffer and the place of a fault at `offset`. With no view, it
  /// takes the nearest.
  void describe(Fault& fault, int64_t offset, const View* view = nullptr) const;
};

/// All memory that a kernel's threads share. Each region lies far from the
/// others, in a window of its own, so an address tells which one was meant,
/// and a stray access does no harm. For the child process only.
class Regions {
 public:
  /// Gives the parameters and threadgroup variables their addresses.
  Regions(const Launch& launch, std::span<__rt::Variable> variables);

  /// Nulls for a row that is none of those.
  std::pair<Region*, const Region::View*> place_of(__rt::Row row) const {
    return places_[row];
  }

  void begin_group() {
    for (Region& region : regions_) {
      region.has_undefined = false;
    }
  }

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
  void* add_threadgroup(__rt::Row row, const char* name, uint64_t size_bytes,
                        uint64_t element_bytes);
  void place(__rt::Row row, Region& region, const Region::View& view);
  __rt::Row row_of(const Buffer& buffer) const;
  void add_overlapping(const std::vector<const Buffer*>& buffers);

  const Launch& launch_;
  std::span<__rt::Variable> variables_;
  std::vector<std::pair<Region*, const Region::View*>> places_;
  int window_bits_ = 0;
  Mapping windows_;
  uintptr_t base_ = 0;
  uint64_t count_ = 0;
  std::vector<Region> regions_;
  std::vector<void*> arguments_;
};

}  // namespace metalloid::check
