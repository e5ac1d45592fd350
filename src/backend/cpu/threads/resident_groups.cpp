#include "backend/cpu/threads/resident_groups.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/error.h"

namespace metalloid::backend::cpu {
namespace {

using namespace std::chrono_literals;

// More than Apple's GPUs hold. Each thread touches a page or two of its stack.
constexpr uint64_t max_resident_groups = 1024;
constexpr uint64_t max_resident_threads = uint64_t{1} << 17;

// Time for the pool's threads to come first.
constexpr auto grows_after = 500us;

// The store may yet come from the host, or from another launch.
constexpr auto gives_up_after = 2s;

// A loop that counts its tries never looks idle, and may wait all the same.
constexpr uint64_t long_spin_rounds = 1024;
constexpr auto long_spin_growth = 10ms;

constexpr auto rests_after = 2ms;
constexpr auto longest_rest = 10ms;

}  // namespace

ResidentGroups::ResidentGroups(std::string kernel, uint64_t group_threads)
    : kernel_(std::move(kernel)),
      limit_(static_cast<uint32_t>(std::min(
          max_resident_groups, max_resident_threads / group_threads))) {}

void ResidentGroups::enter() {
  const std::lock_guard lock(mutex_);
  ++count_;
  expected_ -= expected_ != 0 ? 1 : 0;
}

void ResidentGroups::leave() {
  const std::lock_guard lock(mutex_);
  --count_;
  begin_epoch();
  moved_at_ = Clock::now();
}

void ResidentGroups::expect_fewer() {
  const std::lock_guard lock(mutex_);
  expected_ -= expected_ != 0 ? 1 : 0;
  limit_ = count_ + expected_;
}

ResidentGroups::Advice ResidentGroups::note_round(Group& group, bool is_idle,
                                                  uint64_t unstarted_groups) {
  group.has_moved |= !is_idle;
  if (!is_idle && ++group.rounds % long_spin_rounds != 0) {
    return {};
  }
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (!is_idle) {
    const bool is_due = now - grown_at_ > long_spin_growth;
    return {admit(is_due ? std::min<uint64_t>(unstarted_groups, 1) : 0, now)};
  }
  if (std::exchange(group.has_moved, false)) {
    begin_epoch();
    moved_at_ = now;
  }
  if (std::exchange(group.epoch, epoch_) != epoch_) {
    group.is_counted = false;
  } else if (!std::exchange(group.is_counted, true)) {
    ++idle_count_;
  }
  const Clock::duration waited = now - moved_at_;
  Advice advice;
  if (idle_count_ == count_ + expected_) {
    begin_epoch();
    if (waited > grows_after) {
      advice.new_threads =
          admit(std::min<uint64_t>(unstarted_groups, count_), now);
    }
    if (waited > gives_up_after && advice.new_threads == 0) {
      throw_deadlock(unstarted_groups);
    }
  }
  if (waited > rests_after) {
    advice.rest =
        std::min<Clock::duration>(waited / 8, longest_rest) * (1 + count_ / 64);
  }
  return advice;
}

void ResidentGroups::begin_epoch() {
  ++epoch_;
  idle_count_ = 0;
}

uint32_t ResidentGroups::admit(uint64_t wanted, Clock::time_point now) {
  const uint32_t room = limit_ - std::min(limit_, count_ + expected_);
  const auto admitted = static_cast<uint32_t>(std::min<uint64_t>(wanted, room));
  if (admitted != 0) {
    expected_ += admitted;
    grown_at_ = now;
  }
  return admitted;
}

void ResidentGroups::throw_deadlock(uint64_t unstarted_groups) const {
  const std::string cause =
      unstarted_groups == 0
          ? "No thread that could store it is running. Check what each thread "
            "waits for, and that flags and counters are reset before a launch."
          : formatted(
                "The CPU holds {} of this size at once, and {} more "
                "cannot start before those end. Launch fewer groups, or "
                "split the kernel where they wait.",
                count_of(count_, "group"), with_commas(unstarted_groups));
  throw DeviceError(formatted(
      "[launch] Threads of '{}' wait in a loop for a value that never comes, "
      "so the launch is partly done. The device is still usable. {}",
      kernel_, cause));
}

}  // namespace metalloid::backend::cpu
