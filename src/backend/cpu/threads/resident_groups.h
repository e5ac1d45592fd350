#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>

namespace metalloid::backend::cpu {

/// The groups of one launch that are under way, each on a thread of the host.
/// When all of them spin in vain, more must start, as on a GPU they would have.
/// When none can, the launch would never end.
class ResidentGroups {
 public:
  using Clock = std::chrono::steady_clock;

  /// What is known of one of them.
  struct Group {
    bool has_moved = true;
    uint64_t rounds = 0;

    /// Its last idle round began after this epoch did.
    uint64_t epoch = 0;
    bool is_counted = false;
  };

  /// What the caller is to do before its group's next round.
  struct Advice {
    /// It must call expect_fewer() for each that it cannot start.
    uint32_t new_threads = 0;
    Clock::duration rest{};
  };

  ResidentGroups(std::string kernel, uint64_t group_threads);

  /// A thread of the host begins or ceases to take groups.
  void enter();
  void leave();
  void expect_fewer();

  /// After each round of a group that spins. Throws DeviceError for a deadlock.
  Advice note_round(Group& group, bool is_idle, uint64_t unstarted_groups);

 private:
  void begin_epoch();
  uint32_t admit(uint64_t wanted, Clock::time_point now);
  [[noreturn]] void throw_deadlock(uint64_t unstarted_groups) const;

  const std::string kernel_;
  std::mutex mutex_;
  uint32_t limit_;
  uint32_t count_ = 0;
  uint32_t expected_ = 0;

  /// An epoch ends when a group may have stored something that others await.
  uint64_t epoch_ = 1;
  uint32_t idle_count_ = 0;
  Clock::time_point moved_at_ = Clock::now();
  Clock::time_point grown_at_ = moved_at_;
};

}  // namespace metalloid::backend::cpu
