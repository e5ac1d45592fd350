#pragma once

#include "comparison.h"

namespace metalloid::bench {

/// Verifies and times the MSL kernels beside their OpenCL peers on PoCL. Prints
/// the table, and returns whether every target was met.
bool compare_with_opencl(const Device& device, const Selection& selection);

}  // namespace metalloid::bench
