#pragma once

#include "msl/reach.h"

namespace metalloid::msl {

/// Lowering erases address spaces. This throws Fault where the reached code
/// could then pick another overload, specialisation or branch than Metal does.
/// Definitions that become one and the same are left to `Collisions`.
void refuse_choices_by_space(const Reach& reach, const Program& program);

}  // namespace metalloid::msl
