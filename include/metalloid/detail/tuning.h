#pragma once

// Settings of today's kernels, for tests and experiments. Any release may
// change or remove their fields.

#include <cstdint>
#include <optional>

#include "metalloid/source.h"

namespace metalloid::ops {

/// How work is shared out. It changes speed and rounding, never meaning. Each
/// figure is from 1 to 1,024, and those that count threads are powers of two.
struct Tuning {
  /// The most threads that share a row, and the fewest where it is long enough.
  uint32_t max_lanes = 1024;
  uint32_t min_lanes = 4;

  /// Threads in a group, unless one row needs more.
  uint32_t group_size = 128;

  /// 16-byte packs that a thread holds, up to 16; half as many in a gradient.
  uint32_t packs = 4;

  /// Rows that a thread of a norm's gradient loads ahead, up to 8.
  uint32_t rows_ahead = 2;

  /// The most loads of `packs` that a thread makes in one part of a long row.
  uint32_t tiles_per_part = 8;

  /// The most rows that a thread adds to one partial sum of a column.
  uint32_t rows_per_sum = 256;

  static Tuning for_target(Target target);
};

/// How the work is done. It changes speed and rounding, never meaning.
struct MatrixTuning {
  static constexpr uint64_t int32_limit = 0x7fffffff;

  /// Whether a vendor's library, such as cuBLAS, does the work if it is there.
  bool use_libraries = true;

  /// Whether our own kernels use SIMD groups. By default, on GPUs only.
  std::optional<bool> use_simdgroups;

  /// The most that one call of a library is given: the length of an axis, the
  /// matrices of a batch, and the elements of an operand. Each is from 1 up to
  /// its default.
  uint64_t max_length = int32_limit;
  uint64_t max_batch = 65535;
  uint64_t max_elements = int32_limit;
};

}  // namespace metalloid::ops
