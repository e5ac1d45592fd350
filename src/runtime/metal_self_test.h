#pragma once

#include "metalloid/device.h"

/// Each throws an Error unless the device gets every result right.
namespace metalloid::detail {

/// One small launch, with a barrier and a SIMD operation.
void run_quick_metal_test(const Device& device);

/// A sliced launch with 64-bit positions, and a group above a pipeline's limit.
void run_full_metal_test(const Device& device);

}  // namespace metalloid::detail
