// The hardware's warp, in terms of MSL's lanes.
#pragma once

#include "lanes.h"

// A pass gives it its value, so every test of it folds away.
extern "C" const __rt::cuda::Facts __msl_cuda_facts;

namespace __rt::cuda {

inline constexpr const Facts& facts = __msl_cuda_facts;

inline u32 this_lane() {
  // With matrix lanes the block is flat, and addresses share this register.
  return facts.has_matrix_lanes
             ? msl_lane(facts, __nvvm_read_ptx_sreg_tid_x() & 31)
             : __nvvm_read_ptx_sreg_laneid();
}

// Orders memory among the lanes, which kernels rely on and CUDA's shuffles do
// not promise. Gives them as the hardware numbers them.
inline u32 order_among(u32 lanes) {
  const u32 members = hardware_lanes(facts, lanes);
  __nvvm_bar_warp_sync(members);
  return members;
}

// A shuffle's last operand for the whole warp.
inline constexpr u32 last_lane = 31;

template <class T>
inline T value_of_lane(u32 members, T value, u32 source) {
  return __builtin_bit_cast(
      T, __nvvm_shfl_sync_idx_i32(members, __builtin_bit_cast(int, value),
                                  hardware_lane(facts, source), last_lane));
}

template <class T>
inline T value_across(u32 members, T value, u32 mask) {
  return __builtin_bit_cast(
      T, __nvvm_shfl_sync_bfly_i32(members, __builtin_bit_cast(int, value),
                                   hardware_lane(facts, mask), last_lane));
}

}  // namespace __rt::cuda
