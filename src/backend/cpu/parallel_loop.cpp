#include "backend/cpu/parallel_loop.h"

#include <algorithm>

#include "metalloid/interrupt.h"

namespace metalloid::backend::cpu {
namespace {

using Clock = InterruptTimer::Clock;

constexpr double chunk_ns = 100'000;

// Less work than this is done before another thread is awake.
constexpr double worth_sharing_ns = 50'000;

// A shorter time may be that of page faults or an interruption. It starts no
// sharing, and raises the estimate for the next launch only so far.
constexpr double trusted_ns = 500'000;
constexpr double max_untrusted_rise = 4;

// Cheap units, such as those a guard turns away, say little about the next.
constexpr double max_chunk_units = 1 << 18;
constexpr uint64_t max_growth = 16;

// Whole vectors and cache lines.
constexpr uint64_t chunk_step = 64;

uint64_t chunk_for(double unit_ns) {
  return static_cast<uint64_t>(
      std::clamp(chunk_ns / std::max(unit_ns, 1e-3), 1.0, max_chunk_units));
}

}  // namespace

void InterruptTimer::poll_if_due(Clock::time_point now) {
  if (now >= due_) {
    due_ = now + interval;
    InterruptScope::poll();
  }
}

double ParallelLoop::run(double unit_ns, InterruptTimer& timer) {
  try {
    share_if_worthwhile(unit_ns);
    const double measured =
        take_part(std::min(chunk_for(unit_ns), fair_share()), &timer);
    unit_ns = measured * static_cast<double>(count_) > trusted_ns
                  ? measured
                  : std::min(measured, unit_ns * max_untrusted_rise);
  } catch (...) {
    fail();
  }
  wait_for_helpers(timer);
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  return unit_ns;
}

void ParallelLoop::help() noexcept {
  try {
    take_part(helpers_first_chunk_, nullptr);
  } catch (...) {
    fail();
  }
}

/// Only the caller has a timer.
double ParallelLoop::take_part(uint64_t chunk, InterruptTimer* timer) {
  const Clock::time_point start = Clock::now();
  Clock::time_point before = start;
  uint64_t done = 0;
  for (uint64_t begin = next_.load(); begin < count_; begin = next_.load()) {
    chunk -= chunk > chunk_step ? chunk % chunk_step : 0;
    const uint64_t size = std::min(chunk, count_ - begin);
    if (!next_.compare_exchange_weak(begin, begin + size)) {
      continue;
    }
    run_chunk(begin, begin + size);
    done += size;

    const Clock::time_point now = Clock::now();
    const double unit_ns =
        std::chrono::duration<double, std::nano>(now - before).count() /
        static_cast<double>(size);
    before = now;
    if (timer != nullptr) {
      if (now - start > std::chrono::duration<double, std::nano>(trusted_ns)) {
        share_if_worthwhile(unit_ns);
      }
      timer->poll_if_due(now);
    }
    chunk = std::min(chunk_for(unit_ns), size * max_growth);
    if (timer == nullptr || pool_ != nullptr) {
      chunk = std::min(chunk, fair_share());
    }
  }
  return std::chrono::duration<double, std::nano>(before - start).count() /
         static_cast<double>(std::max<uint64_t>(done, 1));
}

void ParallelLoop::share_if_worthwhile(double unit_ns) {
  const uint64_t left = count_ - next_.load();
  const double portions =
      unit_ns * static_cast<double>(left) / worth_sharing_ns;
  if (pool_ != nullptr || threads_ < 2 || left < 2 || portions < 1) {
    return;
  }
  const uint64_t helpers =
      std::min(left - 1,
               static_cast<uint64_t>(std::min<double>(portions, threads_ - 1)));
  helpers_first_chunk_ = std::min(chunk_for(unit_ns), fair_share());
  pool_ = &ThreadPool::of_this_process();
  pool_->offer(*this, static_cast<uint32_t>(helpers));
}

/// Chunks shrink towards the end, so that all threads finish together.
uint64_t ParallelLoop::fair_share() const {
  return (count_ - next_.load()) / (uint64_t{2} * threads_) + 1;
}

void ParallelLoop::fail() noexcept {
  if (!has_failed_.exchange(true)) {
    failure_ = std::current_exception();
  }
  next_ = count_;
}

void ParallelLoop::wait_for_helpers(InterruptTimer& timer) {
  while (pool_ != nullptr &&
         !pool_->withdraw(*this, InterruptTimer::interval)) {
    try {
      if (!has_failed_) {
        timer.poll_if_due(Clock::now());
      }
    } catch (...) {
      fail();
    }
  }
}

}  // namespace metalloid::backend::cpu
