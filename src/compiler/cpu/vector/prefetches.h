#pragma once

#include "compiler/cpu/vector/forms.h"
#include "compiler/cpu/vector/images.h"

namespace metalloid::compiler::cpu {

/// Asks for the lines that a load will read in a later turn of its loop. A GPU
/// hides the wait for them behind other threads, so kernels stride through
/// memory in ways that a processor does not foresee.
void prefetch(LaneBuilder& builder, Forms& forms, const Schedule& schedule,
              const Run& run, const Image& image);

}  // namespace metalloid::compiler::cpu
