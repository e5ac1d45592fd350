#pragma once

#include <cstdint>

#include "metalloid/linalg.h"
#include "ops/call.h"

namespace metalloid::ops {

inline constexpr uint64_t simd_width = 32;

/// The elements between the end of a row of threadgroup memory and the next,
/// which keep the rows of a matrix in different banks.
inline constexpr uint64_t row_padding = 8;

void check_tuning(const Call& call, const MatrixTuning& tuning);

/// Whether a kernel that has such groups is both wanted and within the limits.
bool may_use_simdgroups(const Call& call, const MatrixTuning& tuning,
                        uint64_t group_size, uint64_t memory_bytes);

/// Whether the kernels of kernels/cpu/ do the work.
bool uses_lines(const Call& call, const MatrixTuning& tuning);

/// The floats in a line of those kernels: two of this processor's widest
/// registers, or four of NEON's.
uint64_t line_length();

/// The elements that one access can take along `axis`: 16 bytes' worth if every
/// such run is whole and aligned, and otherwise 1.
uint64_t pack_along(const Array& array, size_t axis);

}  // namespace metalloid::ops
