#pragma once

#include <bit>
#include <cstdint>

#include "prelude/cpu/lane.h"

namespace metalloid::backend::cpu {

inline constexpr uint32_t all_lanes = ~0U;

inline uint32_t first_of(uint32_t mask) {
  return static_cast<uint32_t>(std::countr_zero(mask));
}

template <class Visit>
void for_each_lane(uint32_t mask, Visit visit) {
  if (mask == all_lanes) {
#pragma GCC unroll 4
    for (uint32_t lane = 0; lane < 32; ++lane) {
      visit(lane);
    }
    return;
  }
  for (; mask != 0; mask &= mask - 1) {
    visit(first_of(mask));
  }
}

/// Replaces the values of a SIMD group's `active` lanes by their results, as
/// prelude/operations.h describes them.
void complete(__rt::Request request, __rt::Lane* lanes, uint32_t active);

}  // namespace metalloid::backend::cpu
