#pragma once

#include <llvm/Analysis/LoopInfo.h>

#include "compiler/passes/guards/accesses.h"

namespace metalloid::compiler {

/// Writes whose value is certain to depend on what is read. It leaves out any
/// to which the value goes by a way on which it could be discarded.
std::vector<MemoryAccess> writes_fed_by(const MemoryAccess& read,
                                        const llvm::LoopInfo& loops);

}  // namespace metalloid::compiler
