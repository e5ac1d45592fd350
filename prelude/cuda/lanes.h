// How MSL's lanes lie on the hardware's. They are the same, unless the variant
// `has_matrix_lanes`. Then bits 1 to 3 of a lane's number are rotated, which
// turns Apple's layout of a matrix (row: bits 4, 2, 1; pair of columns: bits 3,
// 0) into the tensor cores' (row: bits 4, 3, 2; pair: bits 1, 0).
#pragma once

#include "interface.h"

namespace __rt::cuda {

// These two also take a thread's index in its group, or a mask to xor with.
inline u32 hardware_lane(const Facts& facts, u32 lane) {
  return facts.has_matrix_lanes
             ? (lane & ~14u) | (lane << 1 & 12) | (lane >> 2 & 2)
             : lane;
}

inline u32 msl_lane(const Facts& facts, u32 lane) {
  return facts.has_matrix_lanes
             ? (lane & ~14u) | (lane >> 1 & 6) | (lane << 2 & 8)
             : lane;
}

// Exchanges the bits under `mask` with those `distance` places higher.
inline u32 exchange_bits(u32 bits, u32 mask, u32 distance) {
  const u32 differing = (bits ^ bits >> distance) & mask;
  return bits ^ (differing | differing << distance);
}

// From a bit for each of the hardware's lanes to a bit for each of MSL's.
inline u32 msl_lanes(const Facts& facts, u32 lanes) {
  return facts.has_matrix_lanes
             ? exchange_bits(exchange_bits(lanes, 0x0c0c0c0c, 2), 0x00f000f0, 4)
             : lanes;
}

inline u32 hardware_lanes(const Facts& facts, u32 lanes) {
  return facts.has_matrix_lanes
             ? exchange_bits(exchange_bits(lanes, 0x00f000f0, 4), 0x0c0c0c0c, 2)
             : lanes;
}

}  // namespace __rt::cuda
