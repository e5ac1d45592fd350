#include "backend/cuda/context.h"

#include <limits>

#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/error.h"

namespace metalloid::backend::cuda {

Context::Context(const Driver& driver, int index)
    : driver_(driver), index_(index) {
  driver_.check(driver_.device_at(&device_, index), "open");
  driver_.check(driver_.retain_context(&handle_, device_), "open");
  const SetupScope scope(*this);
  fault_report_.allocate(driver_);
}

int Context::attribute(DeviceAttribute which) const {
  int value = 0;
  driver_.check(driver_.device_attribute(&value, which, device_), "open");
  return value;
}

Memory Context::allocate(uint64_t size_bytes) {
  const SetupScope scope(*this);
  void* address = nullptr;
  Status result = driver_.allocate(&address, size_bytes);
  if (result == status::out_of_memory && pool() != nullptr) {
    driver_.check(driver_.trim_pool(pool(), 0), "allocate");
    result = driver_.allocate(&address, size_bytes);
  }
  if (result != status::success) {
    fail_to_allocate(result, size_bytes);
  }
  // Freeing waits for work in flight. It fails only once CUDA is lost or shut
  // down, and the memory with it.
  return {address, [this](void* memory) {
            const SetupScope free_scope(*this);
            driver_.free(memory);
          }};
}

Handle Context::pool() {
  return pool_.get(0, [&] {
    Handle pool = nullptr;
    if (attribute(DeviceAttribute::has_memory_pools) != 0) {
      const SetupScope scope(*this);
      const PoolProperties properties = {.device = index_};
      uint64_t keep_bytes = std::numeric_limits<uint64_t>::max();
      driver_.check(driver_.create_pool(&pool, &properties), "allocate");
      driver_.check(
          driver_.set_pool_attribute(pool, pool_release_threshold, &keep_bytes),
          "allocate");
    }
    return pool;
  });
}

void Context::fail_to_allocate(Status result, uint64_t size_bytes) const {
  // A request that the pool could not meet may have left it holding the rest.
  if (const Handle* pool = pool_.find(0); pool != nullptr && *pool != nullptr) {
    const SetupScope scope(*this);
    driver_.trim_pool(*pool, 0);
  }
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  if (result != status::out_of_memory ||
      driver_.memory_info(&free_bytes, &total_bytes) != status::success) {
    driver_.fail(result, "allocate",
                 formatted(" for {}", count_of(size_bytes, "byte")));
  }
  throw DeviceError(
      formatted("[allocate] cuda:{} has no room for {}: {} of {} are free. "
                "The device and its arrays are still usable. Free some, or "
                "work in smaller pieces.",
                index_, count_of(size_bytes, "byte"), with_commas(free_bytes),
                with_commas(total_bytes)),
      size_bytes, free_bytes);
}

// If either call fails, so does the checked call that the scope is for.
Context::Scope::Scope(const Context& context) noexcept
    : driver_(context.driver_) {
  Handle current = nullptr;
  driver_.current_context(&current);
  if (current != context.handle_ &&
      driver_.push_context(context.handle_) == status::success) {
    // A thread with no context would get the first GPU's from CUDA's own
    // runtime too, so that one can stay, and spare later calls the switch.
    must_pop_ = current != nullptr || context.index_ != 0;
  }
}

Context::Scope::~Scope() {
  if (must_pop_) {
    Handle popped = nullptr;
    driver_.pop_context(&popped);
  }
}

Context::SetupScope::SetupScope(const Context& context) noexcept
    : scope_(context), driver_(context.driver_) {
  driver_.exchange_capture_mode(&mode_);
}

Context::SetupScope::~SetupScope() { driver_.exchange_capture_mode(&mode_); }

}  // namespace metalloid::backend::cuda
