#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "check/log.h"
#include "check/monitor/shadow.h"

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

  /// A fence, then an atomic write, publishes what came before the fence. An
  /// atomic read, then a fence, receives all that has been published.
  void fence(bool is_device_wide);
  void atomic_access(bool reads, bool writes);

  /// The running thread's stamp, but for its site.
  uint64_t now() const { return now_; }

  /// Lower stamps are those of other groups.
  uint64_t group_start() const { return group_start_; }
  ThreadId running() const { return {groups_.back().id, Stamp::thread(now_)}; }
  ThreadId thread_of(uint64_t stamp) const;

  Relation relation(uint64_t stamp, bool is_threadgroup) const {
    if (stamp < group_start_) {
      return stamp == 0 || is_threadgroup ? Relation::before
                                          : across_groups(stamp);
    }
    const Clock& clock = clocks_[is_threadgroup ? 1 : 0];
    if (stamp < clock.barrier || Stamp::thread(stamp ^ now_) == 0) {
      return Relation::before;
    }
    // Whatever orders two threads makes the clock tick.
    return (stamp ^ now_) >> Stamp::tick_shift == 0
               ? Relation::unordered
               : within_group(stamp, clock);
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
    uint64_t published = 0;
  };

  /// What the running group has done with fences and atomics.
  struct Handover {
    uint64_t fence = 0;
    uint64_t device_fence = 0;
    uint64_t published = 0;
    uint64_t received = 0;
    bool has_read_atomic = false;
    bool has_received_from_others = false;
  };

  uint64_t tick();
  const Group& group_of(uint64_t stamp) const;
  Relation across_groups(uint64_t stamp) const;
  Relation within_group(uint64_t stamp, const Clock& clock) const;

  uint64_t now_ = 0;
  uint64_t group_start_ = 0;
  uint32_t threads_ = 0;

  /// For device memory, for threadgroup memory, and whatever the flags.
  std::vector<Clock> clocks_ = std::vector<Clock>(3);
  std::vector<Group> groups_;
  Handover handover_;
};

}  // namespace metalloid::check
