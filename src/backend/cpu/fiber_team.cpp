#include "backend/cpu/fiber_team.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <tuple>

namespace metalloid::backend::cpu {
namespace {

using __rt::Lane;
using __rt::Link;
using __rt::SimdGroup;

uint32_t first_of(uint32_t mask) {
  return static_cast<uint32_t>(std::countr_zero(mask));
}

int depth_of(const Link* link) {
  int depth = 0;
  for (; link != nullptr; link = link->parent) {
    ++depth;
  }
  return depth;
}

/// Lexicographic from the root, except that a chain goes before its prefix.
bool goes_before(const Link* a, const Link* b) {
  int extra_depth = depth_of(a) - depth_of(b);
  bool result = extra_depth > 0;
  for (; extra_depth > 0; --extra_depth) {
    a = a->parent;
  }
  for (; extra_depth < 0; ++extra_depth) {
    b = b->parent;
  }
  for (; a != nullptr; a = a->parent, b = b->parent) {
    if (a->index != b->index || a->step != b->step) {
      result = std::tie(a->index, a->step) < std::tie(b->index, b->step);
    }
  }
  return result;
}

uint32_t lanes_waiting_with(const SimdGroup& simd, uint32_t lane) {
  uint64_t differences = 0;
  for (const uint64_t key : simd.keys) {
    differences |= key ^ simd.keys[lane];
  }
  if (differences == 0) {
    return simd.waiting;
  }
  uint32_t mask = 0;
  for (uint32_t rest = simd.waiting; rest != 0; rest &= rest - 1) {
    mask |= simd.keys[first_of(rest)] == simd.keys[lane] ? rest & -rest : 0;
  }
  return mask;
}

}  // namespace

FiberTeam& FiberTeam::ready_for(const __rt::Work& work, uint64_t stack_bytes) {
  thread_local const std::unique_ptr<FiberTeam> team(new FiberTeam);
  team->work_ = &work;
  team->stacks_.reserve(stack_bytes, team->lane_count());
  return *team;
}

FiberTeam::FiberTeam() : Team{} {
  first_batch = [](Team* team, void (*lane_main)()) {
    return static_cast<FiberTeam*>(team)->begin(lane_main);
  };
  next_batch = [](Team* team) {
    return static_cast<FiberTeam*>(team)->choose_batch();
  };
  for (uint32_t index = 0; index < max_lanes; ++index) {
    lanes_[index].index = index;
    lanes_[index].simd = &simd_groups_[index / simd_width];
  }
}

uint32_t FiberTeam::lane_count() const {
  const __rt::SmallTriple& size = work_->geometry.block_size;
  return size.x * size.y * size.z;
}

Lane* FiberTeam::begin(void (*lane_main)()) {
  const uint32_t count = lane_count();
  for (uint32_t index = 0; index < count; ++index) {
    Lane& lane = lanes_[index];
    lane.stack = stacks_.top(index);
    lane.frame = nullptr;
    lane.resume = reinterpret_cast<void*>(lane_main);
  }
  unit_ = __rt::unit_at(*work_, work_->begin);
  groups_left_ = work_->end - work_->begin;
  begin_group();
  return batch_of(simd_groups_[0].live);
}

void FiberTeam::begin_group() {
  group = __rt::group_at(work_->geometry, unit_);
  __rt::advance(work_->units, unit_, 1);
  --groups_left_;

  const __rt::SmallTriple size = group.size;
  const uint32_t count = size.x * size.y * size.z;
  if (size.x != numbered_size_.x || size.y != numbered_size_.y ||
      size.z != numbered_size_.z) {
    numbered_size_ = size;
    for (uint32_t index = 0; index < count; ++index) {
      const uint32_t row = index / size.x;
      lanes_[index].local = {index % size.x, row % size.y, row / size.y};
    }
  }
  simd_count_ = (count + simd_width - 1) / simd_width;
  for (uint32_t index = 0; index < simd_count_; ++index) {
    const uint32_t lanes = std::min(simd_width, count - index * simd_width);
    simd_groups_[index].live = ~0U >> (simd_width - lanes);
  }
  current_ = 0;
}

Lane* FiberTeam::choose_batch() {
  if (simd_groups_[current_].waiting != 0) {
    return release_active_lanes();
  }
  // Coming round to the first SIMD group again is what opens a barrier.
  for (uint32_t tries = 0; tries < simd_count_; ++tries) {
    current_ = current_ + 1 == simd_count_ ? 0 : current_ + 1;
    if (simd_groups_[current_].live != 0) {
      return batch_of(simd_groups_[current_].live);
    }
  }
  if (groups_left_ == 0) {
    return &home;
  }
  begin_group();
  return batch_of(simd_groups_[0].live);
}

Lane* FiberTeam::release_active_lanes() {
  SimdGroup& simd = simd_groups_[current_];
  uint32_t active = lanes_waiting_with(simd, first_of(simd.waiting));
  if (active != simd.waiting) {
    active = lanes_waiting_with(simd, earliest_waiting_lane());
  }
  simd.waiting &= ~active;
  if (const __rt::Combine combine = simd.combines[first_of(active)]) {
    combine(simd.operands, active);
  }
  return batch_of(active);
}

uint32_t FiberTeam::earliest_waiting_lane() const {
  const SimdGroup& simd = simd_groups_[current_];
  const Lane* lanes = &lanes_[size_t{current_} * simd_width];
  uint32_t best = first_of(simd.waiting);
  for (uint32_t rest = simd.waiting; rest != 0; rest &= rest - 1) {
    const uint32_t lane = first_of(rest);
    if (simd.keys[lane] != simd.keys[best] &&
        goes_before(lanes[lane].link, lanes[best].link)) {
      best = lane;
    }
  }
  return best;
}

Lane* FiberTeam::batch_of(uint32_t mask) {
  Lane* lanes = &lanes_[size_t{current_} * simd_width];
  if (batches_[current_] != mask) {
    batches_[current_] = mask;
    for (uint32_t rest = mask; rest != 0;) {
      Lane& lane = lanes[first_of(rest)];
      rest &= rest - 1;
      lane.next = rest != 0 ? &lanes[first_of(rest)] : nullptr;
    }
  }
  return &lanes[first_of(mask)];
}

}  // namespace metalloid::backend::cpu
