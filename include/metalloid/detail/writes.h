#pragma once

// For the project's own layers. Any release may change or remove it.

#include <cstddef>

#include "metalloid/kernel.h"

namespace metalloid::detail {

/// Whether the kernel's code may write this one of parameters(), whether or not
/// it is declared const.
bool may_write(const Kernel& kernel, size_t parameter);

}  // namespace metalloid::detail
