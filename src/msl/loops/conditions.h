#pragma once

#include "msl/entry.h"
#include "msl/lower/context.h"

/// What must hold of a kernel and all that it reaches. Each throws Obstacle.
namespace metalloid::msl::loops {

/// The new body suits the entry point alone, which must be sure to call it.
void check_is_alone(const Declaration& kernel, const Context& context);

void check_can_be_split(const Declaration& kernel, const Entry& entry,
                        const Context& context);

}  // namespace metalloid::msl::loops
