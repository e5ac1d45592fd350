#pragma once

#include <string_view>

#include "ops/call.h"

namespace metalloid::ops {

/// Checks that two operands share a device and a type.
void require_alike(const Call& call, std::string_view first_name,
                   const Array& first, std::string_view name,
                   const Array& array);

/// Refuses to allocate a result that is larger than the device's memory, which
/// a system that overcommits would grant, and then end the process for using.
void require_room(const Call& call, const Shape& shape, DType dtype);

}  // namespace metalloid::ops
