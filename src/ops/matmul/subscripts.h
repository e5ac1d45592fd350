#pragma once

#include <string_view>
#include <vector>

#include "ops/call.h"

namespace metalloid::ops {

/// Names an axis: a letter, or for a broadcast axis its place from the last of
/// those, which is -1.
using Label = int;
using Labels = std::vector<Label>;

/// A label for each axis of a product's operands and result.
struct Subscripts {
  Labels a;
  Labels b;
  Labels out;
};

Subscripts einsum_subscripts(const Call& call, std::string_view text,
                             const Shape& a, const Shape& b);
Subscripts matmul_subscripts(const Call& call, const Shape& a, const Shape& b);

/// Checks that the axes of each label agree, or broadcast.
Shape result_shape(const Call& call, const Subscripts& subscripts,
                   const Shape& a, const Shape& b);

}  // namespace metalloid::ops
