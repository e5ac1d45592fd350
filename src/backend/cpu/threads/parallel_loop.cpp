#include "backend/cpu/threads/parallel_loop.h"

#include <algorithm>
#include <thread>

#include "backend/cpu/threads/kernel_call.h"
#include "base/interrupt.h"
#include "metalloid/error.h"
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

/// One thread's part in the loop. Only the caller has a timer.
class ParallelLoop::Shift final : public Supervisor {
 public:
  Shift(ParallelLoop& loop, InterruptTimer* timer)
      : Supervisor(loop.is_watched_), loop_(loop), timer_(timer) {
    if (loop_.residents_) {
      loop_.residents_->enter();
    }
  }

  ~Shift() override {
    if (loop_.residents_) {
      loop_.residents_->leave();
    }
  }

  void run_chunk(uint64_t begin, uint64_t end) {
    group_ = {};
    loop_.run_chunk(begin, end);
  }

 private:
  void on_pause(Pause pause) override {
    if (loop_.has_failed_) {
      // Only the first failure is kept.
      throw std::exception();
    }
    if (timer_ != nullptr) {
      if (pause != Pause::spins) {
        loop_.share_if_worthwhile(trusted_ns);
      }
      timer_->poll_if_due(Clock::now());
    }
    if (pause == Pause::is_due) {
      return;
    }
    const ResidentGroups::Advice advice = loop_.residents_->note_round(
        group_, pause == Pause::is_idle, loop_.count_ - loop_.next_);
    loop_.add_helpers(advice.new_threads);
    if (advice.rest != Clock::duration()) {
      std::this_thread::sleep_for(advice.rest);
    } else if (pause == Pause::is_idle) {
      std::this_thread::yield();
    }
  }

  ParallelLoop& loop_;
  InterruptTimer* timer_;
  ResidentGroups::Group group_;
};

double ParallelLoop::run(double unit_ns, InterruptTimer& timer) {
  is_watched_ = has_interrupt_scope();
  try {
    if (Supervisor::has_paused_kernel()) {
      // A poll has made this launch, as a handler of a signal in Python may.
      has_helpers_ = true;
      if (!ThreadPool::of_this_process().add_helper(*this)) {
        throw DeviceError(
            "[launch] A launch that interrupts another needs a thread, and the "
            "system has no more. Launch it when the first is over.");
      }
    } else {
      share_if_worthwhile(unit_ns);
      const double measured =
          take_part(std::min(chunk_for(unit_ns), fair_share()), &timer);
      unit_ns = measured * static_cast<double>(count_) > trusted_ns
                    ? measured
                    : std::min(measured, unit_ns * max_untrusted_rise);
    }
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

double ParallelLoop::take_part(uint64_t chunk, InterruptTimer* timer) {
  Shift shift(*this, timer);
  const Clock::time_point start = Clock::now();
  Clock::time_point before = start;
  uint64_t done = 0;
  for (uint64_t begin = next_.load(); begin < count_; begin = next_.load()) {
    chunk -= chunk > chunk_step ? chunk % chunk_step : 0;
    // A group that waits must not hold back those that it waits for.
    const uint64_t size = residents_ ? 1 : std::min(chunk, count_ - begin);
    if (!next_.compare_exchange_weak(begin, begin + size)) {
      continue;
    }
    shift.run_chunk(begin, begin + size);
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
    if (timer == nullptr || is_shared_) {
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
  if (is_shared_ || threads_ < 2 || left < 2 || portions < 1) {
    return;
  }
  const uint64_t helpers =
      std::min(left - 1,
               static_cast<uint64_t>(std::min<double>(portions, threads_ - 1)));
  helpers_first_chunk_ = std::min(chunk_for(unit_ns), fair_share());
  is_shared_ = true;
  has_helpers_.store(true, std::memory_order_relaxed);
  ThreadPool::of_this_process().offer(*this, static_cast<uint32_t>(helpers));
}

void ParallelLoop::add_helpers(uint32_t count) {
  for (; count != 0; --count) {
    has_helpers_ = true;
    if (!ThreadPool::of_this_process().add_helper(*this)) {
      residents_->expect_fewer();
    }
  }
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
  while (has_helpers_ && !ThreadPool::of_this_process().withdraw(
                             *this, InterruptTimer::interval)) {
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
