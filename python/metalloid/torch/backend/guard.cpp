// Streams and events. All MPS streams share the backing device's current one,
// which keeps every order that they can ask for.
#include <c10/core/Event.h>

#include <chrono>

#include "backing.h"

namespace metalloid::mps {
namespace {

thread_local c10::StreamId current_stream_id = 0;

struct Event {
  std::chrono::steady_clock::time_point time;
  std::optional<c10::Event> on_gpu;
};

Event& event_at(void* handle) { return *static_cast<Event*>(handle); }

c10::Stream stream_with(c10::StreamId id) {
  return c10::Stream(c10::Stream::UNSAFE, device, id);
}

c10::Stream backing_stream() {
  return c10::impl::getDeviceGuardImpl(backing.type())->getStream(backing);
}

class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return c10::kMPS; }
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }
  c10::Device getDevice() const override { return device; }
  c10::Device exchangeDevice(c10::Device) const override { return device; }
  void setDevice(c10::Device) const override {}
  void uncheckedSetDevice(c10::Device) const noexcept override {}

  void synchronizeDevice(c10::DeviceIndex) const override { synchronize(); }

  c10::Stream getStream(c10::Device) const override {
    return stream_with(current_stream_id);
  }

  c10::Stream getDefaultStream(c10::Device) const override {
    return stream_with(0);
  }

  c10::Stream getNewStream(c10::Device, int) const override {
    static std::atomic<c10::StreamId> last_id = 0;
    return stream_with(++last_id);
  }

  c10::Stream getStreamFromGlobalPool(c10::Device, bool) const override {
    return getNewStream(device, 0);
  }

  c10::Stream exchangeStream(c10::Stream stream) const override {
    return stream_with(std::exchange(current_stream_id, stream.id()));
  }

  bool queryStream(const c10::Stream&) const override {
    return backing_stream().query();
  }

  void synchronizeStream(const c10::Stream&) const override { synchronize(); }

  void record(void** handle, const c10::Stream&, c10::DeviceIndex,
              c10::EventFlag flag) const override {
    if (*handle == nullptr) {
      *handle = new Event;
    }
    Event& event = event_at(*handle);
    event.time = std::chrono::steady_clock::now();
    if (backing.is_cuda()) {
      event.on_gpu.emplace(c10::kCUDA, flag).record(backing_stream());
    }
  }

  void block(void*, const c10::Stream&) const override {}

  bool queryEvent(void* handle) const override {
    return handle == nullptr || !event_at(handle).on_gpu ||
           event_at(handle).on_gpu->query();
  }

  void synchronizeEvent(void* handle) const override {
    if (handle != nullptr && event_at(handle).on_gpu) {
      event_at(handle).on_gpu->synchronize();
    }
    raise_kernel_reports();
  }

  double elapsedTime(void* first, void* last, c10::DeviceIndex) const override {
    synchronizeEvent(first);
    synchronizeEvent(last);
    const Event& start = event_at(first);
    const Event& end = event_at(last);
    using Milliseconds = std::chrono::duration<double, std::milli>;
    return start.on_gpu && end.on_gpu
               ? start.on_gpu->elapsedTime(*end.on_gpu)
               : Milliseconds(end.time - start.time).count();
  }

  void destroyEvent(void* handle, c10::DeviceIndex) const noexcept override {
    delete static_cast<Event*>(handle);
  }
};

}  // namespace

const c10::impl::DeviceGuardImplInterface& guard() {
  static const auto& only = *new Guard;
  return only;
}

void synchronize() {
  if (backing.is_cuda()) {
    c10::impl::getDeviceGuardImpl(c10::kCUDA)
        ->synchronizeDevice(backing.index());
  }
  raise_kernel_reports();
}

}  // namespace metalloid::mps
