#pragma once

#include "compiler/cuda/fusion/dependence.h"

/// Under a causal mask, each member goes round a loop a different number of
/// times. All then go round until the last has finished. One that finishes
/// early puts its results aside, and its further turns are wasted.
namespace metalloid::compiler::cuda {

/// Does that to the loops with barriers whose end depends on the group.
void even_out_loops(llvm::Function& function, const Tiles& tiles);

/// Whether the wasted turns touch nothing that they should not.
bool are_wasted_turns_harmless(llvm::Function& function, const Tiles& tiles,
                               const Dependence& dependence);

}  // namespace metalloid::compiler::cuda
