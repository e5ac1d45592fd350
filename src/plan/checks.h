#pragma once

#include "base/checked.h"
#include "metalloid/limits.h"
#include "metalloid/plan.h"
#include "plan/kernel_facts.h"

/// The planner's refusals. Each throws a LaunchError, or does nothing.
namespace metalloid::planner {

/// Host-sized threadgroup memory comes in multiples of this, as on Metal.
inline constexpr uint64_t memory_step_bytes = 16;

/// Saturates.
constexpr uint64_t volume_of(const Size3& size) {
  return saturating_multiply(saturating_multiply(size.x, size.y), size.z);
}

void check_group_size(const KernelFacts& kernel, const Limits& limits,
                      const Size3& size);
void check_fills_a_group(const KernelFacts& kernel, const Size3& threads,
                         const Size3& group_size);
void check_built_ins(const KernelFacts& kernel, const Plan& plan);
/// Its buffers, its declared threadgroup memory and its types.
void check_features(const KernelFacts& kernel, const Limits& limits);

void check_memory(const KernelFacts& kernel, const Limits& limits,
                  const Plan& plan);

/// These refuse a count past 64 bits.
uint64_t checked_total(const KernelFacts& kernel, const Size3& threads);
Size3 checked_threads(const KernelFacts& kernel, const Size3& groups,
                      const Size3& group_size);

}  // namespace metalloid::planner
