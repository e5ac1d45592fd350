#pragma once

#include <cstdint>
#include <vector>

#include "metalloid/plan.h"

namespace metalloid::check {

/// The groups where faults of size show: the first and last ones, the grid's
/// corners, and those on both sides of each power of two and of the first cut
/// between slices. They are row-major numbers, in order.
std::vector<uint64_t> sample_of(const Plan& plan);

}  // namespace metalloid::check
