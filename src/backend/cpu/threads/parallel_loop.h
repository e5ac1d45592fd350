#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>

#include "backend/cpu/threads/resident_groups.h"
#include "backend/cpu/threads/thread_pool.h"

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

  /// For a kernel that spins. Each unit is a group, which gets a thread of its
  /// own if those that have started wait for it.
  void let_groups_wait(std::string kernel, uint64_t group_threads) {
    residents_.emplace(std::move(kernel), group_threads);
  }

  /// Takes a guess at the nanoseconds for one unit, and returns a measure. The
  /// first exception of a chunk or the timer stops the loop, and is rethrown.
  double run(double unit_ns, InterruptTimer& timer);

 private:
  class Shift;

  /// It enters the kernel through call_kernel(), which lets that be stopped.
  virtual void run_chunk(uint64_t begin, uint64_t end) = 0;

  void help() noexcept override;
  double take_part(uint64_t chunk, InterruptTimer* timer);
  void share_if_worthwhile(double unit_ns);
  uint64_t fair_share() const;
  void add_helpers(uint32_t count);
  void fail() noexcept;
  void wait_for_helpers(InterruptTimer& timer);

  const uint64_t count_;
  const uint32_t threads_;
  bool is_watched_ = false;
  bool is_shared_ = false;
  std::atomic<bool> has_helpers_ = false;
  std::optional<ResidentGroups> residents_;
  std::atomic<uint64_t> helpers_first_chunk_ = 1;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
  alignas(64) std::atomic<uint64_t> next_ = 0;
};

}  // namespace metalloid::backend::cpu
