#pragma once

#include <cstddef>
#include <cstdint>

#include "check/monitor/values/origins.h"
#include "check/process/mapping.h"

namespace metalloid::check {

/// The threads' own memory. The mask of each byte lies __rt::mask_distance
/// after it, and as far again is a tag for each four.
class Privates {
 public:
  static constexpr uint64_t spare_bytes = uint64_t{1} << 20;
  static constexpr uint64_t max_frame_bytes = uint64_t{8} << 20;

  Privates();

  bool holds(const void* address, uint64_t size) const {
    const auto offset = reinterpret_cast<uintptr_t>(address) -
                        reinterpret_cast<uintptr_t>(memory_.get());
    return offset < end_ && size <= end_ - offset;
  }

  /// Room for the kernel's locals. Every thread asks for the same size.
  void* frame_of(uint32_t thread, uint64_t size);

  /// Room for a call, or null. No such function waits, so threads share it.
  void* enter(uint64_t size);
  void leave(void* frame) { top_ = static_cast<std::byte*>(frame); }

  /// Defined zeros, for an access that would be out of bounds.
  void* spare(uint64_t size);

  static uint8_t* mask_of(const void* address) {
    return const_cast<uint8_t*>(static_cast<const uint8_t*>(address)) +
           __rt::mask_distance;
  }

  /// Holds only if the byte's mask is not 0.
  static Tag& tag_of(const void* address) {
    return *reinterpret_cast<Tag*>(
        (reinterpret_cast<uintptr_t>(address) & ~uintptr_t{3}) +
        2 * __rt::mask_distance);
  }

  static void declare(void* address, const __rt::Variable& variable,
                      __rt::Row row);

  /// That of the first undefined byte, or 0.
  static Tag find_tag(const void* address, uint64_t size);

  /// For the bytes whose masks have just been set.
  static void set_tag(const void* address, uint64_t size, Tag tag);

 private:
  Mapping memory_;
  std::byte* top_;
  uint64_t end_;
};

}  // namespace metalloid::check
