#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "metalloid/metalloid.h"

namespace metalloid::bench {

/// A kernel that leaves the group size free, on one shape of grid.
struct Problem {
  Kernel kernel;
  Threads grid;

  /// The first is the one buffer that the kernel writes.
  std::vector<Argument> arguments;

  /// Runs this plan once, and throws if a result differs from float64's.
  std::function<void(const Plan&)> verify;
};

/// Three shapes for each kernel. They share their memory. `shrink` divides the
/// last axis of each.
std::vector<Problem> make_problems(const Device& device, uint32_t shrink);

}  // namespace metalloid::bench
