#pragma once

#include <cstdint>
#include <memory>

#include "metalloid/array.h"

namespace metalloid {

namespace detail {
struct StreamState;
}

/// A queue on one device. Its work runs in order, and may still be running
/// when the call that queued it returns.
class Stream {
 public:
  Device device() const;

  /// Waits for all queued work. A failure on the device is a DeviceError that
  /// names the kernels in flight.
  void wait() const;

  /// Queues a copy between contiguous arrays of the same byte size.
  void copy(const Array& source, const Array& destination) const;

  /// Queues the setting of every byte of a contiguous array.
  void fill_bytes(const Array& array, uint8_t byte) const;

  /// An uninitialised array for this stream's work only. Neither making nor
  /// dropping it waits for the device.
  Array scratch(Shape shape, DType dtype) const;

  /// The CUstream on CUDA, the MTLCommandQueue on Metal; null on the CPU.
  void* native_handle() const;

 private:
  friend struct detail::Access;
  explicit Stream(std::shared_ptr<detail::StreamState> state)
      : state_(std::move(state)) {}

  std::shared_ptr<detail::StreamState> state_;
};

}  // namespace metalloid
