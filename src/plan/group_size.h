#pragma once

#include <cstdint>
#include <vector>

#include "metalloid/limits.h"
#include "plan/kernel_facts.h"

namespace metalloid::planner {

/// CUDA's limit on z. A deeper block runs, but has to compute its numbering.
inline constexpr uint64_t preferred_depth = 64;

/// Below this, a GPU runs out of block slots before it runs out of threads.
inline constexpr uint64_t smallest_efficient_group = 64;

/// A legal size for this grid that should be near the fastest, from the
/// kernel's occupancy and the grid's shape. It allocates nothing.
Size3 automatic_group_size(const KernelFacts& kernel, const Limits& limits,
                           const Size3& threads);

/// The sizes that are worth timing for a grid that is not empty.
std::vector<Size3> candidate_group_sizes(const Size3& threads,
                                         uint64_t max_group_size);

/// Grids of one class share a tuned size: on each axis, their lengths round up
/// to the same power of two. The class is the three exponents, a byte each.
uint32_t grid_class(const Size3& threads);

}  // namespace metalloid::planner
