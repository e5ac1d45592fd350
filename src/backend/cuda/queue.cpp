#include "backend/cuda/queue.h"

#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/error.h"

namespace metalloid::backend::cuda {

constexpr auto relaxed = std::memory_order_relaxed;

CudaQueue::CudaQueue(Context& context) : context_(context), owns_stream_(true) {
  const Context::SetupScope scope(context_);
  check(context_.driver().create_stream(&stream_, 0), "new_stream");
}

CudaQueue::~CudaQueue() {
  if (owns_stream_) {
    const Context::SetupScope scope(context_);
    context_.driver().destroy_stream(stream_);
  }
}

void CudaQueue::wait() {
  const Context::Scope scope(context_);
  check(context_.driver().wait_for_stream(stream_), "wait");
  for (auto& kernel : recent_) {
    kernel.store(nullptr, relaxed);
  }
  context_.fault_report().throw_fault();
}

void CudaQueue::copy(void* to, const void* from, uint64_t size_bytes) {
  const Context::Scope scope(context_);
  check(context_.driver().copy(to, from, size_bytes, stream_), "copy");
}

void CudaQueue::fill(void* to, uint8_t byte, uint64_t size_bytes) {
  const Context::Scope scope(context_);
  check(context_.driver().fill(to, byte, size_bytes, stream_), "fill");
}

void CudaQueue::read(void* host, const void* from, uint64_t size_bytes) {
  const Context::Scope scope(context_);
  check(context_.driver().copy_to_host(host, from, size_bytes, stream_),
        "read");
  wait();
}

void CudaQueue::write(void* to, const void* host, uint64_t size_bytes) {
  const Context::Scope scope(context_);
  check(context_.driver().copy_from_host(to, host, size_bytes, stream_),
        "write");
  wait();
}

Memory CudaQueue::scratch(uint64_t size_bytes) {
  Handle pool = context_.pool();
  if (pool == nullptr) {
    return context_.allocate(size_bytes);
  }
  const Context::Scope scope(context_);
  void* address = nullptr;
  const Status result =
      context_.driver().allocate_in_order(&address, size_bytes, pool, stream_);
  if (result != status::success) {
    context_.fail_to_allocate(result, size_bytes);
  }
  return {address, [queue = shared_from_this()](void* memory) {
            const Context::Scope free_scope(queue->context_);
            queue->context_.driver().free_in_order(memory, queue->stream_);
          }};
}

double CudaQueue::seconds_of(const std::function<void()>& work) {
  const Context::Scope scope(context_);
  const Driver& driver = context_.driver();
  const auto new_event = [&] {
    Handle event = nullptr;
    check(driver.create_event(&event, 0), "time");
    return std::unique_ptr<void, Status (*)(Handle)>(event,
                                                     driver.destroy_event);
  };
  const auto start = new_event();
  const auto end = new_event();
  check(driver.record_event(start.get(), stream_), "time");
  work();
  check(driver.record_event(end.get(), stream_), "time");
  wait();
  float milliseconds = 0;
  check(driver.time_between(&milliseconds, start.get(), end.get()), "time");
  return milliseconds / 1e3;
}

bool CudaQueue::is_capturing() const {
  int capture = 0;
  check(context_.driver().capture_status(stream_, &capture), "launch");
  return capture != 0;
}

Memory CudaQueue::upload(const void* host, uint64_t size_bytes) {
  const Context::Scope scope(context_);
  if (is_capturing()) {
    // The graph would read the host's bytes each time that it ran.
    throw ArgumentError(
        formatted("[launch] A host value of {} does not fit in the parameters "
                  "of a captured launch. Pass it as an array on the device.",
                  count_of(size_bytes, "byte")));
  }
  Memory memory = scratch(size_bytes);
  check(
      context_.driver().copy_from_host(memory.get(), host, size_bytes, stream_),
      "launch");
  return memory;
}

void CudaQueue::note_launch(const std::string& kernel) {
  if (context_.last_kernel().load(relaxed) != &kernel) {
    context_.last_kernel().store(&kernel, std::memory_order_release);
  }
  for (auto& slot : recent_) {
    const std::string* known = slot.load(relaxed);
    if (known == &kernel) {
      return;
    }
    if (known == nullptr || &slot == &recent_.back()) {
      slot.store(&kernel, std::memory_order_release);
      return;
    }
  }
}

std::string CudaQueue::kernels_in_flight() const {
  std::string names;
  for (const auto& slot : recent_) {
    if (const std::string* kernel = slot.load()) {
      const bool may_skip_some = &slot == &recent_.back();
      names += formatted("{}{}'{}'", names.empty() ? "" : ", ",
                         may_skip_some ? "..., " : "", *kernel);
    }
  }
  if (!names.empty()) {
    return formatted(" with {} in flight", names);
  }
  const std::string* last = context_.last_kernel().load();
  return last != nullptr
             ? formatted("; the last kernel on this GPU was '{}'", *last)
             : "";
}

}  // namespace metalloid::backend::cuda
