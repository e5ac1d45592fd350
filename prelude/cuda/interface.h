// What the CUDA passes and the code that they link have in common. The compiler
// program includes this file too.
#pragma once

#include "../entry/geometry.h"

namespace __rt::cuda {

// What is known when a variant is compiled. See msl::Variant.
struct Facts {
  u32 architecture;
  u32 edge_axes;
  u32 is_sliced;
  u32 is_wide;
  u32 computes_numbering;
  u32 has_matrix_lanes;

  // Part of a SIMD group may come to a barrier alone.
  u32 has_divergent_barriers;

  // The size of a whole group, or zeros.
  u32 group_x, group_y, group_z;
};

// Where one thread is. Fields that go unread cost nothing.
struct Place {
  Triple position;
  Triple threads;
  Triple group;
  Triple groups;
  Triple local;

  // At an edge, `size` is less than `full_size`.
  Triple size;
  Triple full_size;
  u64 index;
};

// The geometry of an entry point that another framework launches, since that
// passes only 32-bit scalars.
struct Scalars {
  struct Axis {
    u32 threads_low, threads_high, blocks_low, blocks_high, block_size;
  };
  Axis x, y, z;
};

}  // namespace __rt::cuda
