#include "check/monitor/memory/privates.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/checked.h"

namespace metalloid::check {
namespace {

// The spare bytes come first, then the calls' frames, and then the threads'.
constexpr uint64_t frames_offset =
    Privates::spare_bytes + Privates::max_frame_bytes;
constexpr uint64_t frame_alignment = 64;

static_assert(frames_offset + 1024 * Privates::max_frame_bytes <
              __rt::mask_distance);

}  // namespace

Privates::Privates()
    : memory_(3 * __rt::mask_distance),
      top_(memory_.get() + spare_bytes),
      end_(frames_offset) {}

void* Privates::frame_of(uint32_t thread, uint64_t size) {
  const uint64_t stride = round_up(size, frame_alignment);
  end_ = std::max(end_, frames_offset + (thread + uint64_t{1}) * stride);
  return memory_.get() + frames_offset + thread * stride;
}

void* Privates::enter(uint64_t size) {
  size = round_up(size, frame_alignment);
  if (size > static_cast<uint64_t>(memory_.get() + frames_offset - top_)) {
    return nullptr;
  }
  std::memset(mask_of(top_), 0, size);
  return std::exchange(top_, top_ + size);
}

void* Privates::spare(uint64_t size) {
  std::memset(mask_of(memory_.get()), 0, size);
  return std::memset(memory_.get(), 0, size);
}

void Privates::declare(void* address, const __rt::Variable& variable,
                       __rt::Row row) {
  std::memset(address, 0, variable.size);
  uint8_t* mask = mask_of(address);
  if (variable.value_bits == nullptr) {
    std::memset(mask, 0xff, variable.size);
  } else {
    for (uint64_t at = 0; at < variable.size; at += variable.element_size) {
      std::memcpy(mask + at, variable.value_bits, variable.element_size);
    }
  }
  constexpr Tag step = 1U << __rt::tag_row_bits;
  Tag* tags = &tag_of(address);
  const Tag first = std::min(row, step - 1);
  for (Tag granule = 0; granule < (variable.size + 3) / 4; ++granule) {
    tags[granule] = (first + granule * step) % __rt::used_tag;
  }
}

Tag Privates::find_tag(const void* address, uint64_t size) {
  const uint8_t* mask = mask_of(address);
  for (uint64_t at = 0; at < size; ++at) {
    if (mask[at] != 0) {
      return tag_of(static_cast<const std::byte*>(address) + at);
    }
  }
  return 0;
}

void Privates::set_tag(const void* address, uint64_t size, Tag tag) {
  const uint8_t* mask = mask_of(address);
  for (uint64_t at = 0; at < size; ++at) {
    if (mask[at] != 0) {
      tag_of(static_cast<const std::byte*>(address) + at) = tag;
    }
  }
}

}  // namespace metalloid::check
