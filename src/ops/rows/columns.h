#pragma once

#include <string_view>

#include "ops/call.h"

namespace metalloid::ops {

/// Queues the reduction of one axis of any view into `out`, which is contiguous
/// and not empty. `operation` is a type of kernels/.
void reduce_columns(const Call& call, std::string_view operation,
                    const Array& x, size_t axis, const Array& out);

}  // namespace metalloid::ops
