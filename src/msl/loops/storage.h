#pragma once

#include "msl/loops/body.h"

namespace metalloid::msl::loops {

/// Gathers the steps that each thread runs into regions, and then chooses every
/// variable's storage. Throws Obstacle.
void choose_storage(Body& body);

}  // namespace metalloid::msl::loops
