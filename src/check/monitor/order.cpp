#include "check/monitor/order.h"

#include <algorithm>

namespace metalloid::check {
namespace {

// The first two clocks' numbers are those of their bits in mem_flags.
constexpr int any_flags_clock = 2;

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
  handover_ = {};
}

void Order::pass_barrier(int flags) {
  const uint64_t stamp = tick();
  for (int clock = 0; clock <= any_flags_clock; ++clock) {
    if (has_flag(flags, clock)) {
      clocks_[clock].barrier = stamp;
    }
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

void Order::fence(bool is_device_wide) {
  handover_.fence = tick();
  if (is_device_wide) {
    handover_.device_fence = handover_.fence;
  }
  if (handover_.has_read_atomic) {
    handover_.received = handover_.published;
    handover_.has_received_from_others |= is_device_wide;
  }
}

void Order::atomic_access(bool reads, bool writes) {
  handover_.has_read_atomic |= reads;
  if (writes) {
    handover_.published = handover_.fence;
    groups_.back().published = handover_.device_fence;
  }
}

const Order::Group& Order::group_of(uint64_t stamp) const {
  return *(std::ranges::upper_bound(groups_, stamp, {}, &Group::start) - 1);
}

ThreadId Order::thread_of(uint64_t stamp) const {
  return {group_of(stamp).id, Stamp::thread(stamp)};
}

Order::Relation Order::across_groups(uint64_t stamp) const {
  return handover_.has_received_from_others && stamp < group_of(stamp).published
             ? Relation::before
             : Relation::unordered;
}

Order::Relation Order::within_group(uint64_t stamp, const Clock& clock) const {
  const uint32_t thread = Stamp::thread(now_);
  if (stamp < handover_.received || clock.orders(stamp, thread)) {
    return Relation::before;
  }
  return clocks_[any_flags_clock].orders(stamp, thread)
             ? Relation::before_without_flag
             : Relation::unordered;
}

}  // namespace metalloid::check
