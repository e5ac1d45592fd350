#pragma once

#include "compiler/passes/kernel.h"

namespace metalloid::compiler {

/// Gives what the front end emitted MSL's meaning, inlines it, and completes
/// the entry. It promotes locals and folds constants, and leaves the rest of
/// optimisation to a target. `keeps_accesses` spares every load and store.
/// Throws CompileError for what no target can run.
void make_neutral(Kernel& kernel, bool keeps_accesses = false);

/// Throws CompileError if a pass has left IR that is not valid.
void verify(const Kernel& kernel);

}  // namespace metalloid::compiler
