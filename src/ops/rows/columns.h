#pragma once

#include <optional>
#include <string_view>

#include "ops/call.h"

namespace metalloid::ops {

/// Queues the reduction of one axis of any view into `out`, which is contiguous
/// and not empty. `operation` is a type of kernels/. If there is a second
/// output, `x` has two slabs, and each output takes the results of one.
void reduce_columns(const Call& call, std::string_view operation,
                    const Array& x, size_t axis, const Array& out,
                    const std::optional<Array>& second_out = {});

}  // namespace metalloid::ops
