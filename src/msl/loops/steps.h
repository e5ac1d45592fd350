#pragma once

#include "msl/loops/step.h"
#include "msl/lower/context.h"

namespace metalloid::msl::loops {

/// Cuts a kernel's body wherever its threads wait for each other. Each SIMD
/// operation becomes a variable of operands, an exchange and a use of the
/// result. Throws Obstacle.
Step steps_of(const Node& body, const Scope& scope);

}  // namespace metalloid::msl::loops
