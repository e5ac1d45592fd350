// How MSL's lanes lie on the hardware's. They are the same, unless the variant
// `has_matrix_lanes`. Then bits 1 to 3 of a lane's number are rotated, which
// turns Apple's layout of a matrix (row: bits 4, 2, 1; pair of columns: bits 3,
// 0) into the tensor cores' (row: bits 4, 3, 2; pair: bits 1, 0).
#pragma once

namespace __rt {

// These two also take a thread's index in its group, or a mask to xor with.
__forceinline__ unsigned hardware_lane(unsigned lane) {
  return has_matrix_lanes ? (lane & ~14u) | (lane << 1 & 12) | (lane >> 2 & 2)
                          : lane;
}

__forceinline__ unsigned msl_lane(unsigned lane) {
  return has_matrix_lanes ? (lane & ~14u) | (lane >> 1 & 6) | (lane << 2 & 8)
                          : lane;
}

// From a bit for each of the hardware's lanes to a bit for each of MSL's.
__forceinline__ unsigned msl_lanes(unsigned lanes) {
  if (has_matrix_lanes) {
    const unsigned pairs = (lanes ^ lanes >> 2) & 0x0c0c0c0c;
    lanes ^= pairs | pairs << 2;
    const unsigned quads = (lanes ^ lanes >> 4) & 0x00f000f0;
    lanes ^= quads | quads << 4;
  }
  return lanes;
}

}  // namespace __rt
