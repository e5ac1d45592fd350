#pragma once

#include "metalloid/linalg.h"
#include "ops/matmul/subscripts.h"

namespace metalloid::ops {

struct Labelled {
  Array array;
  Labels labels;
};

/// Queues out = a b, summed over the labels that `out` lacks. A label that one
/// array repeats takes its diagonal, and an axis of length 1 counts as absent.
/// None is empty, and `out` overlaps neither operand.
void contract(const Call& call, const Labelled& a, const Labelled& b,
              const Labelled& out, const MatrixTuning& tuning);

}  // namespace metalloid::ops
