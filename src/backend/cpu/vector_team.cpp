#include "backend/cpu/vector_team.h"

#include <memory>

#include "backend/cpu/collectives.h"
#include "backend/cpu/switch.h"

namespace metalloid::backend::cpu {
namespace {

uint32_t simd_groups_in(const __rt::SmallTriple& size) {
  return (size.x * size.y * size.z + 31) / 32;
}

}  // namespace

VectorTeam& VectorTeam::of_this_thread() {
  thread_local const std::unique_ptr<VectorTeam> team(new VectorTeam);
  return *team;
}

VectorTeam::VectorTeam() : Team{} {
  for (uint32_t simd = 0; simd < max_simd_groups; ++simd) {
    lanes_[simd].team = this;
    lanes_[simd].unended = &unended_;
    lanes_[simd].index = 32 * simd;
  }
}

void VectorTeam::run(const __rt::Work& groups, __rt::FiberMain main,
                     uint64_t stack_bytes) {
  work = groups;
  const uint32_t count = simd_groups_in(work.geometry.block_size);
  stacks_.reserve(stack_bytes, count);
  for (uint32_t simd = 0; simd < count; ++simd) {
    __rt::Context& context = lanes_[simd].context;
    context.stack = stacks_.top(simd);
    context.frame = nullptr;
    context.resume = reinterpret_cast<void*>(main);
  }
  __rt::Triple unit = __rt::unit_at(work, work.begin);
  for (uint64_t left = work.end - work.begin; left != 0; --left) {
    group = __rt::group_at(work.geometry, unit);
    run_group();
    __rt::advance(work.units, unit, 1);
  }
}

void VectorTeam::run_group() {
  const __rt::SmallTriple size = group.size;
  const uint32_t count = simd_groups_in(size);
  if (size.x != numbered_size_.x || size.y != numbered_size_.y ||
      size.z != numbered_size_.z) {
    numbered_size_ = size;
    for (uint32_t simd = 0; simd < count; ++simd) {
      lanes_[simd].local = __rt::local_at(size, lanes_[simd].index);
    }
  }
  for (unended_ = all_lanes >> (max_simd_groups - count); unended_ != 0;) {
    link();
    switch_fiber(&home_[0].context, &lanes_[first_of(linked_)].context);
  }
}

void VectorTeam::link() {
  if (linked_ == unended_) {
    return;
  }
  linked_ = unended_;
  for (uint32_t rest = linked_; rest != 0;) {
    __rt::Lane& lane = lanes_[first_of(rest)];
    rest &= rest - 1;
    lane.context.next =
        &(rest != 0 ? lanes_[first_of(rest)] : home_[0]).context;
  }
}

}  // namespace metalloid::backend::cpu
