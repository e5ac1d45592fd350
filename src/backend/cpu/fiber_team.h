#pragma once

#include <array>
#include <cstdint>

#include "backend/cpu/stacks.h"
#include "backend/cpu/switch.h"
#include "prelude/cpu/lane.h"

namespace metalloid::backend::cpu {

/// Hears of the scheduler's steps, on the scheduler's own stack. It may throw.
/// `lanes` is lane 0 of a SIMD group, and the others follow it.
class FiberObserver {
 public:
  virtual ~FiberObserver() = default;

  virtual void begin_group(const __rt::GroupPlace& group) = 0;

  /// The `active` lanes wait with equal requests, and their values are about to
  /// be replaced by results. This is not called for a threadgroup barrier.
  virtual void complete(__rt::Lane* lanes, uint32_t active) = 0;

  /// Their values are now the results, and they have not yet gone on.
  virtual void release(__rt::Lane* lanes, uint32_t active) = 0;

  /// No lane can run. `arrived` has, for each SIMD group, those that now pass
  /// their threadgroup barrier. Any other has ended, or waits for these.
  virtual void open_barrier(__rt::Lane* lanes, const uint32_t* arrived,
                            uint32_t simd_groups) = 0;
};

/// Runs groups one after the other, with a fiber for each thread. The lanes of
/// a SIMD group that can run do so in turn, each passing straight to the next.
/// When none can, the next SIMD group runs, and after the last a barrier opens,
/// unless there are lanes that spin, which then take another turn.
class FiberTeam : private __rt::Team {
 public:
  static FiberTeam& of_this_thread();

  /// Called whenever a group can go on only by spinning. It is idle if none of
  /// its threads saw anything new in its last turn. It may throw.
  using OnSpin = void (*)(bool is_idle);

  /// Each fiber's frames may take `stack_bytes`. Lanes that wait for each other
  /// with no way to go on are a DeviceError.
  void run(const __rt::Work& groups, __rt::FiberMain main, uint64_t stack_bytes,
           FiberObserver* observer = nullptr, OnSpin on_spin = nullptr);

 private:
  static constexpr uint32_t max_lanes = 1024;
  static constexpr uint32_t simd_width = 32;
  using Masks = std::array<uint32_t, max_lanes / simd_width>;

  FiberTeam();
  uint32_t begin_group(__rt::FiberMain main);
  void run_group(uint32_t simd_groups);
  uint32_t complete_collectives(uint32_t simd);
  void release_spinners(uint32_t simd_groups);
  __rt::Context* batch_of(uint32_t simd, uint32_t mask);

  std::array<__rt::Lane, max_lanes + __rt::lookahead> lanes_{};

  /// The first is the scheduler's own.
  std::array<__rt::Lane, 1 + __rt::lookahead> home_{};

  Masks unended_{};

  /// The lanes that will run when their SIMD group next has its turn.
  Masks ready_{};

  /// The lanes that will pass the barrier when it opens.
  Masks arrived_{};

  /// The lanes that spin, and those that did so in the round before.
  Masks spinning_{};
  Masks spun_{};

  /// The lanes that `next` now strings together.
  Masks batches_{};

  Stacks stacks_;
  __rt::SmallTriple numbered_size_{};
  FiberObserver* observer_ = nullptr;
  OnSpin on_spin_ = nullptr;
};

/// For a fiber that runs the host's code: waits, and gives the result.
inline uint64_t wait_for(__rt::Lane& lane, __rt::Request request,
                         uint64_t value) {
  lane.request = request;
  lane.value = value;
  switch_fiber(&lane.context, lane.context.next);
  return lane.value;
}

/// For the same: ends its thread.
[[noreturn]] inline void end_fiber(__rt::Lane& lane) {
  lane.end();
  switch_fiber(&lane.context, lane.context.next);
  __builtin_unreachable();
}

}  // namespace metalloid::backend::cpu
