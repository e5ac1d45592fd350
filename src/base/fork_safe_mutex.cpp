#include "base/fork_safe_mutex.h"

#include <pthread.h>

namespace metalloid {
namespace {

std::atomic<uint32_t> generation = 1;

[[maybe_unused]] const int fork_handler_status =
    pthread_atfork(nullptr, nullptr, [] { ++generation; });

}  // namespace

uint32_t fork_generation() {
  return generation.load(std::memory_order_relaxed);
}

void ForkSafeMutex::lock() {
  const uint32_t now = fork_generation();
  while (holder_generation_.exchange(now, std::memory_order_acquire) == now) {
    holder_generation_.wait(now, std::memory_order_relaxed);
  }
}

void ForkSafeMutex::unlock() {
  holder_generation_.store(0);
  holder_generation_.notify_all();
}

}  // namespace metalloid
