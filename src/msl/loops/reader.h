#pragma once

#include "msl/loops/body.h"

namespace metalloid::msl::loops {

/// Resolves the names in every step but the first few, and fills in its facts.
/// The variables that exist already are the parameters. Throws Obstacle.
void read_steps(Body& body, size_t skipped);

}  // namespace metalloid::msl::loops
