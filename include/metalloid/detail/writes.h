#pragma once

// For the project's own layers. Any release may change or remove it.

#include <cstddef>

#include "metalloid/kernel.h"

namespace metalloid::detail {

/// Whether this one of parameters() is writable, or could be written through a
/// cast that removes its const.
bool may_write(const Kernel& kernel, size_t parameter);

}  // namespace metalloid::detail
