#pragma once

#include <array>
#include <cstdint>

#include "backend/cpu/stacks.h"
#include "backend/cpu/work.h"

namespace metalloid::backend::cpu {

/// Decides which of a group's fibers run next; prelude/cpu/fibers.h does the
/// switching. One SIMD group runs until all its lanes have ended or reached a
/// threadgroup barrier, and then the next one does.
class FiberTeam : public __rt::Team {
 public:
  /// This CPU thread's team, made ready for `work`, which must outlive the run.
  static FiberTeam& ready_for(const __rt::Work& work, uint64_t stack_bytes);

 private:
  static constexpr uint32_t max_lanes = 1024;
  static constexpr uint32_t simd_width = 32;

  FiberTeam();
  uint32_t lane_count() const;
  __rt::Lane* begin(void (*lane_main)());
  void begin_group();
  __rt::Lane* choose_batch();
  __rt::Lane* release_active_lanes();
  uint32_t earliest_waiting_lane() const;
  __rt::Lane* batch_of(uint32_t mask);

  std::array<__rt::Lane, max_lanes + __rt::lookahead> lanes_{};
  std::array<__rt::SimdGroup, max_lanes / simd_width> simd_groups_{};

  /// For each SIMD group, the lanes that `next` now strings together.
  std::array<uint32_t, max_lanes / simd_width> batches_{};

  Stacks stacks_;

  const __rt::Work* work_ = nullptr;
  __rt::Triple unit_{};
  uint64_t groups_left_ = 0;
  __rt::SmallTriple numbered_size_{};
  uint32_t simd_count_ = 0;
  uint32_t current_ = 0;
};

}  // namespace metalloid::backend::cpu
