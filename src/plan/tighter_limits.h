#pragma once

#include "metalloid/limits.h"

namespace metalloid {

/// The lower of each pair of figures.
Limits tighter_of(const Limits& first, const Limits& second);

}  // namespace metalloid
