#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include "base/fork_safe_mutex.h"

namespace metalloid::backend::cpu {

/// Starts a thread that nobody joins, and that takes none of the program's
/// signals. False if the system has no more.
bool start_background_thread(std::function<void()> work);

/// The base of what owns such threads. It lives as long as the process, and a
/// forked child, which has none of its parent's threads, gets a new one.
template <class Owner>
class OnePerProcess {
 public:
  static Owner& of_this_process() {
    static std::atomic<Owner*> shared = nullptr;
    Owner* owner = shared.load();
    if (owner == nullptr || owner->generation_ != fork_generation()) {
      auto fresh = std::make_unique<Owner>();
      if (shared.compare_exchange_strong(owner, fresh.get())) {
        owner = fresh.release();
      }
    }
    return *owner;
  }

 private:
  friend Owner;
  OnePerProcess() = default;

  const uint32_t generation_ = fork_generation();
};

}  // namespace metalloid::backend::cpu
