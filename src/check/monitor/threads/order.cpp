#include "check/monitor/threads/order.h"

#include <algorithm>

namespace metalloid::check {
namespace {

// The first two clocks' numbers are those of their bits in mem_flags.
constexpr int any_flags_clock = 2;

// In MSL's memory_order and thread_scope.
constexpr int acquire_order = 2;
constexpr int release_order = 3;
constexpr int device_scope = 2;

bool has_flag(int flags, int clock) {
  return clock == any_flags_clock || (flags >> clock & 1) != 0;
}

template <class Visit>
void for_each_lane(uint32_t lanes, const Visit& visit) {
  for (; lanes != 0; lanes &= lanes - 1) {
    visit(static_cast<size_t>(std::countr_zero(lanes)));
  }
}

}  // namespace

uint64_t Order::tick() {
  now_ += uint64_t{1} << Stamp::tick_shift;
  return now_ & ~uint64_t{1023};
}

void Order::begin_group(uint64_t group, uint32_t threads) {
  group_start_ = tick();
  threads_ = threads;
  groups_.push_back({group, group_start_});
  handovers_.begin_group(group_start_);
  signals_.begin_group(threads);
}

void Order::pass_barrier(int flags) {
  const uint64_t stamp = tick();
  for (int clock = 0; clock <= any_flags_clock; ++clock) {
    if (has_flag(flags, clock)) {
      clocks_[clock].barrier = barriers_[clock] = stamp;
    }
  }
  if (handovers_.is_active()) {
    handovers_.pass_barrier(threads_, stamp);
  }
  if (signals_.is_active()) {
    signals_.share(0, threads_);
  }
}

void Order::join_lanes(uint32_t simd_group, uint32_t lanes, int flags) {
  const uint64_t stamp = tick();
  const uint32_t width = std::min(32U, threads_ - simd_group * 32);
  for (int clock = 0; clock <= any_flags_clock; ++clock) {
    SimdClock& simd = clocks_[clock].simd_groups[simd_group];
    if (!has_flag(flags, clock)) {
      continue;
    }
    if (lanes == ~0U >> (32 - width)) {
      simd.all_lanes = stamp;
    } else {
      simd.join(lanes, stamp);
    }
  }
  if (handovers_.is_active()) {
    handovers_.join_lanes(simd_group, lanes, stamp);
  }
  if (signals_.is_active()) {
    signals_.share(simd_group * 32, width);
  }
}

void Order::SimdClock::join(uint32_t lanes, uint64_t stamp) {
  if (lanes != some_lanes) {
    for_each_lane(some_lanes, [&](size_t a) {
      for_each_lane(some_lanes,
                    [&](size_t b) { seen[a][b] = some_lanes_stamp; });
    });
    std::array<uint64_t, 32> latest{};
    for_each_lane(lanes, [&](size_t a) {
      for (size_t b = 0; b < latest.size(); ++b) {
        latest[b] = std::max(latest[b], seen[a][b]);
      }
    });
    for_each_lane(lanes, [&](size_t a) { seen[a] = latest; });
    some_lanes = lanes;
  }
  some_lanes_stamp = stamp;
}

bool Order::Clock::orders(uint64_t stamp, uint32_t thread) const {
  const uint32_t other = Stamp::thread(stamp);
  if (stamp < barrier || other / 32 != thread / 32) {
    return stamp < barrier;
  }
  const SimdClock& simd = simd_groups[thread / 32];
  const uint32_t both = 1U << thread % 32 | 1U << other % 32;
  return stamp < simd.all_lanes ||
         ((simd.some_lanes & both) == both && stamp < simd.some_lanes_stamp) ||
         stamp < simd.seen[thread % 32][other % 32];
}

void Order::fence(int order, int scope) {
  const uint32_t thread = Stamp::thread(now_);
  const uint64_t stamp = tick();
  if (order != release_order) {
    handovers_.acquire_fence(thread, scope == device_scope);
  }
  if (order != acquire_order) {
    const Clock& clock = clocks_[any_flags_clock];
    const SimdClock& simd = clock.simd_groups[thread / 32];
    handovers_.release_fence(
        thread,
        {stamp, std::max(simd.all_lanes, simd.some_lanes_stamp), clock.barrier},
        scope == device_scope);
  }
}

void Order::atomic_access(uintptr_t variable, uint32_t flags, bool writes,
                          Site site) {
  const uint32_t thread = Stamp::thread(now_);
  signals_.note(thread, variable, flags, site);
  if (handovers_.is_active() && (flags & __rt::atomic_is_used) != 0) {
    handovers_.read(thread, variable);
  }
  if (handovers_.is_active() && writes) {
    handovers_.write(thread, variable);
  }
}

const Order::Group& Order::group_of(uint64_t stamp) const {
  return *(std::ranges::upper_bound(groups_, stamp, {}, &Group::start) - 1);
}

ThreadId Order::thread_of(uint64_t stamp) const {
  return {group_of(stamp).id, Stamp::thread(stamp)};
}

Order::Relation Order::across_groups(uint64_t stamp) const {
  return handovers_.is_active() && handovers_.orders(Stamp::thread(now_), stamp,
                                                     group_of(stamp).start)
             ? Relation::before
             : Relation::unordered;
}

Order::Relation Order::within_group(uint64_t stamp, const Clock& clock) const {
  const uint32_t thread = Stamp::thread(now_);
  if (clock.orders(stamp, thread) ||
      (handovers_.is_active() &&
       handovers_.orders(thread, stamp, group_start_))) {
    return Relation::before;
  }
  return clocks_[any_flags_clock].orders(stamp, thread)
             ? Relation::before_without_flag
             : Relation::unordered;
}

}  // namespace metalloid::check
