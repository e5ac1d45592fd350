#pragma once

#include <llvm/IR/Module.h>

namespace metalloid::compiler {

/// Replaces each `__msl_active_lanes()` by the mask that the structure of the
/// source gives it. It needs the blocks in the order in which Clang emits them.
/// Lanes that part vote, and a call passes its mask in a global.
///
///     if (c)                             m = __msl_agree(lanes, c)
///       sum(__msl_active_lanes())   ->   if (c) sum(m)
///     sum(__msl_active_lanes())          sum(lanes)
///
/// Throws CompileError for a jump into a loop that holds a collective.
void compute_active_lanes(llvm::Module& module);

}  // namespace metalloid::compiler
