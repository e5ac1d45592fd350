#pragma once

#include <string>
#include <vector>

#include "metalloid/device.h"

namespace metalloid::bench {

struct Selection {
  std::vector<std::string> workloads;
  bool verify_only = false;
};

/// Verifies and times the MSL kernels beside their CUDA peers, then the cost of
/// a launch. Prints the tables, and returns whether every target was met.
bool compare_with_cuda(const Device& device, const Selection& selection);

/// Verifies and times the MSL kernels on a device that has no peer.
void measure_alone(const Device& device, const Selection& selection);

/// Writes <name>.msl.cubin and <name>.cuda.cubin for each workload, for sm_90.
void write_cubins(const std::string& folder, const Selection& selection);

}  // namespace metalloid::bench
