#pragma once

#include "compiler/cuda/fusion/dependence.h"

namespace metalloid::compiler::cuda {

/// Makes one group's code that of all the members from `origin`. Each
/// instruction that differs is followed by its copies, and each region too.
void replicate(llvm::Function& function, const Tiles& tiles,
               const Dependence& dependence, const Tiling& tiling,
               const GroupPosition& origin);

}  // namespace metalloid::compiler::cuda
