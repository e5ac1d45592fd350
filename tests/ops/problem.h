#pragma once

#include <gtest/gtest.h>

#include <string>

#include "metalloid/ops.h"
#include "reference.h"
#include "support/fixture.h"

namespace metalloid::test {

using reference::Values;

enum class RowOp : uint8_t {
  softmax,
  logsumexp,
  rms_norm,
  layer_norm,
  cross_entropy,
  softmax_vjp,
  logsumexp_vjp,
  cross_entropy_vjp,
  rms_norm_vjp,
  layer_norm_vjp,
  sum,
  prod,
  max,
  min,
};

std::vector<RowOp> all_row_ops();

/// Float64 results, each with the size that its error is measured against.
struct Expected {
  Values values;
  Values sizes;

  void add(double value, double size);

  /// All are measured against the largest.
  void add_row(const Values& row, double least_size = 0);
};

/// Allows one rounding to the array's type, and 1e-5 of each size. NaN passes
/// where, and only where, it is expected.
testing::AssertionResult agrees(const Array& actual, const Expected& expected);

/// The inputs of every row operation. All but `x` are random.
struct Problem {
  Problem(Values values, uint64_t width, DType type);
  static Problem random(uint64_t rows, uint64_t width, DType type);

  Values row_of(const Values& matrix, uint64_t row) const;

  uint64_t rows;
  uint64_t columns;
  DType dtype;
  Values x;
  Values dy;
  Values row_dy;
  Values weight;
  Values bias;
  std::vector<int64_t> labels;
  float eps = ops::default_eps;

  /// Inputs start this many elements past an aligned address.
  int64_t offset = 0;
};

/// Runs the operation into poisoned outputs, and checks every element.
testing::AssertionResult is_right(RowOp op, const Problem& problem,
                                  const Device& device,
                                  const ops::Tuning& tuning);

/// Makes poisoned results.
ops::Options poisoning(const Device& device);

}  // namespace metalloid::test
