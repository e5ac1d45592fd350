#pragma once

#include <optional>
#include <string_view>

#include "ops/call.h"

namespace metalloid::ops {

/// An operation along the last axis. Every array is contiguous and checked.
struct RowWork {
  /// A type of kernels/.
  std::string_view operation;
  Array x;

  /// One for each element, or one for each row.
  std::optional<Array> gradient;
  std::optional<Array> row_gradient;
  std::optional<Array> weight;
  std::optional<Array> bias;
  std::optional<Array> labels;
  std::optional<int64_t> ignored_label;
  float eps = 0;

  /// If not, `out` has one result for each row.
  bool writes_elements = true;
  std::optional<Array> out;
  std::optional<Array> dweight;
  std::optional<Array> dbias;

  /// One uint32, which a label out of range sets.
  std::optional<Array> has_bad_label;
};

/// Queues the work. `x` must not be empty.
void run_rows(const Call& call, const RowWork& work);

}  // namespace metalloid::ops
