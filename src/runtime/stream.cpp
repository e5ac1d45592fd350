#include "metalloid/stream.h"

#include "base/format.h"
#include "base/numerals.h"
#include "runtime/array_state.h"

namespace metalloid {
namespace {

const detail::ArrayState& operand_of(const detail::StreamState& stream,
                                     const Array& array,
                                     std::string_view operation) {
  const detail::ArrayState& state = detail::state_of(array);
  if (&state.device->backend != &stream.device->backend) {
    throw ArgumentError(formatted(
        "[{}] The array is on {}, but the stream is on {}. Move data between "
        "devices with read() and write().",
        operation, state.device->backend.info().name,
        stream.device->backend.info().name));
  }
  detail::require_contiguous(state, operation);
  return state;
}

}  // namespace

backend::Queue& detail::queue_of(const Stream& stream,
                                 const DeviceState& device,
                                 std::string_view operation,
                                 std::string_view user) {
  const StreamState& state = *Access::state(stream);
  if (&state.device->backend != &device.backend) {
    throw ArgumentError(formatted(
        "[{}] The stream is on {}, but {} is on {}. Use a stream of that "
        "device.",
        operation, state.device->backend.info().name, user,
        device.backend.info().name));
  }
  return *state.queue;
}

Device Stream::device() const {
  return detail::Access::handle<Device>(state_->device);
}

void Stream::wait() const { state_->queue->wait(); }

void Stream::copy(const Array& source, const Array& destination) const {
  const detail::ArrayState& from = operand_of(*state_, source, "copy");
  const detail::ArrayState& to = operand_of(*state_, destination, "copy");
  detail::require_writable(to, "copy");
  const uint64_t bytes = from.size_bytes;
  if (bytes != to.size_bytes) {
    throw ArgumentError(
        formatted("[copy] The source has {}, but the destination has {}. Give "
                  "arrays of the same size.",
                  count_of(bytes, "byte"), with_commas(to.size_bytes)),
        bytes, to.size_bytes);
  }
  if (bytes == 0 || from.data == to.data) {
    return;
  }
  backend::Queue& queue = *state_->queue;
  if (from.reach.overlaps(to.reach)) {
    const backend::Memory between = queue.scratch(bytes);
    queue.copy(between.get(), from.data, bytes);
    queue.copy(to.data, between.get(), bytes);
  } else {
    queue.copy(to.data, from.data, bytes);
  }
}

void Stream::fill_bytes(const Array& array, uint8_t byte) const {
  const detail::ArrayState& to = operand_of(*state_, array, "fill_bytes");
  detail::require_writable(to, "fill_bytes");
  if (to.size_bytes != 0) {
    state_->queue->fill(to.data, byte, to.size_bytes);
  }
}

Array Stream::scratch(Shape shape, DType dtype) const {
  return detail::allocate_array(state_->device, std::move(shape), dtype,
                                state_->queue.get());
}

void* Stream::native_handle() const { return state_->queue->native_handle(); }

}  // namespace metalloid
