#pragma once

#include "msl/reach.h"

namespace metalloid::msl {

/// Throws Fault for a mistake of address spaces that Apple's compiler rejects,
/// where the tokens alone prove it. A type that is an alias or a template's
/// parameter may carry a space, and is let through.
void check_address_spaces(const Reach& reach, const Program& program);

}  // namespace metalloid::msl
