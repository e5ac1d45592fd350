#pragma once

#include "msl/loops/locals.h"
#include "msl/loops/step.h"

namespace metalloid::msl::loops {

/// What a declaration shows of its variable. `leader` is the variable that the
/// initialiser starts with, if any.
Variable variable_of(const Local& local, const Variable* leader,
                     const Scope& scope);

}  // namespace metalloid::msl::loops
