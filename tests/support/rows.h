#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <span>

#include "metalloid/device.h"
#include "support/checks.h"

// Arrays of hundreds of millions of rows, made and checked on all host threads.
// Row `i` of one is row `hash_of(i) % n` of a table of n rows, so a reference
// needs computing for the table only, and yet a misplaced row shows.
namespace metalloid::test {

struct RowTable {
  std::span<const double> values;
  uint64_t width = 1;
};

Array hashed_rows(const Device& device, RowTable table, uint64_t rows,
                  DType dtype);

/// Checks every element of a contiguous array of a floating type.
testing::AssertionResult all_rows_close(const Array& actual, RowTable expected,
                                        Tolerance tolerance);

/// The same, where every element should have one value.
testing::AssertionResult all_close(const Array& actual, double expected,
                                   Tolerance tolerance);

}  // namespace metalloid::test
