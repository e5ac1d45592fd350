#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "backend/backend.h"

namespace metalloid::detail {

/// Room for the numbers and bytes of one launch, on the stack while it lasts.
class HostValues {
 public:
  /// Zeros, padded and aligned as backend::Binding promises.
  std::byte* add(uint64_t size_bytes, uint64_t alignment_bytes) {
    const size_t alignment = std::max<size_t>(alignment_bytes, 16);
    const size_t size = size_bytes <= backend::max_bucket_bytes
                            ? backend::bucket_bytes(size_bytes)
                            : size_bytes;
    if (std::align(alignment, size, next_, room_) == nullptr) {
      room_ = size + alignment;
      next_ = large_.emplace_back(room_).data();
      std::align(alignment, size, next_, room_);
    }
    auto* start = static_cast<std::byte*>(next_);
    next_ = start + size;
    room_ -= size;
    return static_cast<std::byte*>(std::memset(start, 0, size));
  }

  HostValues() {}  // NOLINT(modernize-use-equals-default): that would zero it.
  HostValues(const HostValues&) = delete;
  HostValues& operator=(const HostValues&) = delete;

 private:
  alignas(64) std::array<std::byte, 2048> small_;
  std::vector<std::vector<std::byte>> large_;
  void* next_ = small_.data();
  size_t room_ = small_.size();
};

}  // namespace metalloid::detail
