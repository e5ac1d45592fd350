#include "backend/cpu/fiber_team.h"

#include <algorithm>
#include <bit>
#include <memory>

#include "backend/cpu/collectives.h"
#include "base/format.h"
#include "metalloid/error.h"

namespace metalloid::backend::cpu {
namespace {

using __rt::Collective;
using __rt::Lane;
using __rt::Request;

uint32_t lanes_waiting_with(const Lane* lanes, uint32_t among,
                            Request request) {
  if (among == all_lanes) {
    uint64_t differences = 0;
#pragma GCC unroll 32
    for (uint32_t lane = 0; lane < 32; ++lane) {
      differences |= lanes[lane].request.bits ^ request.bits;
    }
    if (differences == 0) {
      return among;
    }
  }
  uint32_t mask = 0;
  for_each_lane(among, [&](uint32_t lane) {
    mask |= uint32_t{lanes[lane].request.bits == request.bits} << lane;
  });
  return mask;
}

[[noreturn]] void throw_deadlock(const __rt::Triple& group) {
  throw DeviceError(formatted(
      "[launch] Threads of group ({}, {}, {}) wait for each other at different "
      "barriers or SIMD operations, so the launch is partly done. The device "
      "is still usable. Run `metalloid check` to find the lines.",
      group.x, group.y, group.z));
}

}  // namespace

FiberTeam& FiberTeam::of_this_thread() {
  thread_local const std::unique_ptr<FiberTeam> team(new FiberTeam);
  return *team;
}

FiberTeam::FiberTeam() : Team{} {
  for (uint32_t index = 0; index < max_lanes; ++index) {
    lanes_[index].team = this;
    lanes_[index].unended = &unended_[index / simd_width];
    lanes_[index].index = index;
  }
}

void FiberTeam::run(const __rt::Work& groups, __rt::FiberMain main,
                    uint64_t stack_bytes, FiberObserver* observer,
                    OnSpin on_spin) {
  work = groups;
  observer_ = observer;
  on_spin_ = on_spin;
  const __rt::SmallTriple& size = work.geometry.block_size;
  stacks_.reserve(stack_bytes, size.x * size.y * size.z);
  __rt::Triple unit = __rt::unit_at(work, work.begin);
  for (uint64_t left = work.end - work.begin; left != 0; --left) {
    group = __rt::group_at(work.geometry, unit);
    run_group(begin_group(main));
    __rt::advance(work.units, unit, 1);
  }
}

uint32_t FiberTeam::begin_group(__rt::FiberMain main) {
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
  for (uint32_t index = 0; index < count; ++index) {
    __rt::Context& context = lanes_[index].context;
    context.stack = stacks_.top(index);
    context.frame = nullptr;
    context.resume = reinterpret_cast<void*>(main);
  }
  const uint32_t simd_groups = (count + simd_width - 1) / simd_width;
  for (uint32_t simd = 0; simd < simd_groups; ++simd) {
    const uint32_t lanes = std::min(simd_width, count - simd * simd_width);
    ready_[simd] = unended_[simd] = all_lanes >> (simd_width - lanes);
  }
  if (observer_ != nullptr) {
    observer_->begin_group(group);
  }
  return simd_groups;
}

void FiberTeam::run_group(uint32_t simd_groups) {
  for (;;) {
    uint32_t unended = 0;
    uint32_t arrived = 0;
    uint32_t spinning = 0;
    for (uint32_t simd = 0; simd < simd_groups; ++simd) {
      for (uint32_t batch = ready_[simd]; batch != 0;
           batch = complete_collectives(simd)) {
        switch_fiber(&home_[0].context, batch_of(simd, batch));
      }
      unended |= unended_[simd];
      arrived |= arrived_[simd];
      spinning |= spinning_[simd];
      ready_[simd] = arrived_[simd];
    }
    if (unended == 0) {
      return;
    }
    if (spinning != 0) {
      release_spinners(simd_groups);
      continue;
    }
    if (arrived == 0) {
      throw_deadlock(group.position);
    }
    if (observer_ != nullptr) {
      observer_->open_barrier(lanes_.data(), ready_.data(), simd_groups);
    }
  }
}

void FiberTeam::release_spinners(uint32_t simd_groups) {
  bool is_idle = true;
  for (uint32_t simd = 0; simd < simd_groups; ++simd) {
    is_idle &= spun_[simd] == spinning_[simd];
    ready_[simd] = spun_[simd] = spinning_[simd];
    for_each_lane(ready_[simd], [&](uint32_t lane) {
      is_idle &= lanes_[simd * simd_width + lane].value != 0;
    });
  }
  if (on_spin_ != nullptr) {
    on_spin_(is_idle);
  }
}

/// Gives the lanes that can go on at once, and notes those that can later.
/// Every lane that has not ended is waiting.
uint32_t FiberTeam::complete_collectives(uint32_t simd) {
  Lane* lanes = &lanes_[size_t{simd} * simd_width];
  const uint32_t unended = unended_[simd];
  uint32_t released = 0;
  uint32_t arrived = 0;
  uint32_t spinning = 0;
  for (uint32_t rest = unended; rest != 0;) {
    const Request request = lanes[first_of(rest)].request;
    const uint32_t wanted = (request.lanes() & unended) | (rest & -rest);
    const uint32_t present = lanes_waiting_with(lanes, wanted & rest, request);
    rest &= ~present;
    if (present != wanted) {
      continue;
    }
    if (request.collective() == Collective::threadgroup_barrier) {
      arrived |= present;
      continue;
    }
    if (request.collective() == Collective::spin) {
      spinning |= present;
      continue;
    }
    if (observer_ != nullptr) {
      observer_->complete(lanes, present);
    }
    complete(request, lanes, present);
    if (observer_ != nullptr) {
      observer_->release(lanes, present);
    }
    released |= present;
  }
  arrived_[simd] = arrived;
  spinning_[simd] = spinning;
  return released;
}

__rt::Context* FiberTeam::batch_of(uint32_t simd, uint32_t mask) {
  Lane* lanes = &lanes_[size_t{simd} * simd_width];
  if (batches_[simd] != mask) {
    batches_[simd] = mask;
    for (uint32_t rest = mask; rest != 0;) {
      Lane& lane = lanes[first_of(rest)];
      rest &= rest - 1;
      lane.context.next =
          &(rest != 0 ? lanes[first_of(rest)] : home_[0]).context;
    }
  }
  return &lanes[first_of(mask)].context;
}

}  // namespace metalloid::backend::cpu
