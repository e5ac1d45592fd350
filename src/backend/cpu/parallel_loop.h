#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>

#include "backend/cpu/thread_pool.h"

namespace metalloid::backend::cpu {

/// Calls InterruptScope::poll() when it is due.
class InterruptTimer {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds interval{50};

  void poll_if_due(Clock::time_point now);

 private:
  Clock::time_point due_ = Clock::now() + interval;
};

/// Runs units [0, count) once each, in chunks that are handed out in order. The
/// caller starts alone, and calls in the pool only for work that is worth it.
/// Chunks are sized by the clock, since a unit may take a nanosecond or a day.
class ParallelLoop : private ThreadPool::Job {
 public:
  ParallelLoop(uint64_t count, uint32_t threads)
      : count_(count), threads_(threads) {}

  /// Takes a guess at the nanoseconds for one unit, and returns a measure. The
  /// first exception of a chunk or the timer stops the loop, and is rethrown.
  double run(double unit_ns, InterruptTimer& timer);

 private:
  virtual void run_chunk(uint64_t begin, uint64_t end) = 0;

  void help() noexcept override;
  double take_part(uint64_t chunk, InterruptTimer* timer);
  void share_if_worthwhile(double unit_ns);
  uint64_t fair_share() const;
  void fail() noexcept;
  void wait_for_helpers(InterruptTimer& timer);

  const uint64_t count_;
  const uint32_t threads_;
  ThreadPool* pool_ = nullptr;
  uint64_t helpers_first_chunk_ = 1;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
  alignas(64) std::atomic<uint64_t> next_ = 0;
};

}  // namespace metalloid::backend::cpu
