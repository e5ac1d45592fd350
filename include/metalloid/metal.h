#pragma once

#include "metalloid/array.h"

namespace metalloid {

/// The MTLBuffer that holds the array's first element, for as long as the array
/// lives. Null if it is in none. Device::wrap_metal_buffer is the inverse.
void* metal_buffer_of(const Array& array);

}  // namespace metalloid
