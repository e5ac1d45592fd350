#pragma once

#include <llvm/IR/Module.h>

namespace metalloid::compiler {

/// Calls `__msl_spin` in each turn of a loop that may go on until another
/// thread stores something, so that a target can let that thread run. The call
/// learns whether the turn saw just what the one before it did.
///
///     while (atomic_load(flag) == 0) {}
///
/// becomes
///
///     for (since = 0; (seen = atomic_load(flag)) == 0; last = seen)
///       since = __msl_spin(seen == last ? since : 0);
void mark_spins(llvm::Module& module);

}  // namespace metalloid::compiler
