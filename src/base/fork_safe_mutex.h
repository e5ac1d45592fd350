#pragma once

#include <atomic>
#include <cstdint>

namespace metalloid {

/// Never 0, and higher in a forked child than in its parent.
uint32_t fork_generation();

/// A mutex that a forked child finds open, although one of its parent's threads
/// held it. What it guards must therefore be whole at every instant.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  std::atomic<uint32_t> holder_generation_ = 0;
};

}  // namespace metalloid
