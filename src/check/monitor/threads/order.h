#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "check/log.h"
#include "check/monitor/memory/shadow.h"
#include "check/monitor/threads/handovers.h"
#include "check/monitor/threads/signals.h"
#include "check/process/mapping.h"

namespace metalloid::check {

/// Which earlier accesses a GPU would order before the running thread's next
/// one. Groups run one after another, on a clock that ticks at each barrier,
/// SIMD operation and fence.
class Order {
 public:
  enum class Relation : uint8_t { before, before_without_flag, unordered };

  void begin_group(uint64_t group, uint32_t threads);
  void run_thread(uint32_t index) { now_ = (now_ & ~uint64_t{1023}) | index; }

  /// `flags` are mem_flags.
  void pass_barrier(int flags);
  void join_lanes(uint32_t simd_group, uint32_t lanes, int flags);

  /// These are a memory_order and a thread_scope.
  void fence(int order, int scope);

  /// `flags` are __rt::AtomicFlags. A compare-exchange may not write after all.
  void atomic_access(uintptr_t variable, uint32_t flags, bool writes,
                     Site site);
  const Signals& signals() const { return signals_; }

  /// The running thread's stamp, but for its site.
  uint64_t now() const { return now_; }

  /// Lower stamps are those of other groups.
  uint64_t group_start() const { return group_start_; }
  ThreadId running() const { return {groups_.back().id, Stamp::thread(now_)}; }
  ThreadId thread_of(uint64_t stamp) const;

  [[gnu::always_inline]] Relation relation(uint64_t stamp,
                                           bool is_threadgroup) const {
    if (stamp < group_start_) {
      return stamp == 0 || is_threadgroup ? Relation::before
                                          : across_groups(stamp);
    }
    if (is_plainly_before(stamp, is_threadgroup)) {
      return Relation::before;
    }
    // Whatever orders two threads makes the clock tick.
    return (stamp ^ now_) >> Stamp::tick_shift == 0
               ? Relation::unordered
               : within_group(stamp, clocks_[is_threadgroup ? 1 : 0]);
  }

  /// These two see only the plainest cases, and call nothing.
  bool is_plainly_before(uint64_t stamp, bool is_threadgroup) const {
    return stamp < group_start_ ? is_threadgroup || stamp == 0
                                : stamp < barriers_[is_threadgroup ? 1 : 0] ||
                                      Stamp::thread(stamp ^ now_) == 0;
  }

  /// Of a stamp that is not plainly before.
  bool is_plainly_unordered(uint64_t stamp) const {
    return (stamp ^ now_) >> Stamp::tick_shift == 0 ||
           (!handovers_.is_active() &&
            (stamp < group_start_ ||
             (Stamp::thread(stamp ^ now_) >= 32 && stamp >= barriers_[2])));
  }

 private:
  /// Each figure is a stamp, below which the accesses of some threads are past.
  struct SimdClock {
    uint64_t all_lanes;

    /// The latest operation of only some lanes. Repeating it is cheap.
    uint32_t some_lanes;
    uint64_t some_lanes_stamp;

    /// [a][b]: what lane a has seen of lane b through other such operations.
    std::array<std::array<uint64_t, 32>, 32> seen;

    void join(uint32_t lanes, uint64_t stamp);
  };

  struct Clock {
    uint64_t barrier;
    std::array<SimdClock, 32> simd_groups;

    bool orders(uint64_t stamp, uint32_t thread) const;
  };

  struct Group {
    uint64_t id;
    uint64_t start;
  };

  uint64_t tick();
  const Group& group_of(uint64_t stamp) const;
  Relation across_groups(uint64_t stamp) const;
  Relation within_group(uint64_t stamp, const Clock& clock) const;

  uint64_t now_ = 0;
  uint64_t group_start_ = 0;
  uint32_t threads_ = 0;

  /// Each clock's `barrier`, nearer to hand.
  std::array<uint64_t, 3> barriers_{};

  /// Few of its pages are ever touched.
  Mapping memory_{3 * sizeof(Clock)};

  /// For device memory, for threadgroup memory, and whatever the flags.
  std::array<Clock, 3>& clocks_ = *memory_.get<std::array<Clock, 3>>();
  std::vector<Group> groups_;
  Handovers handovers_;
  Signals signals_;
};

}  // namespace metalloid::check
