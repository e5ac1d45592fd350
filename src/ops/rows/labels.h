#pragma once

#include "ops/rows/rows.h"

namespace metalloid::ops {

/// Checks the shape and type of a cross entropy's targets.
void check_targets(const Call& call, const Array& logits, const Array& targets);

/// Queues the work. Unless the options say not to, it then waits until
/// the labels are checked, and throws for the first that is out of range.
void run_rows_with_labels(const Call& call, RowWork work, const Array& labels);

}  // namespace metalloid::ops
