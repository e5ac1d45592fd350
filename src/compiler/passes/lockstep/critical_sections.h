#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>

namespace metalloid::compiler {

/// What lanes do one after another by design: from a loop in which each of them
/// spins, up to and with the store by which each lets the next go on. If they
/// waited for each other there, the first would never release its lock.
llvm::DenseSet<const llvm::Instruction*> find_critical_sections(
    llvm::Function& kernel, const llvm::LoopInfo& loops,
    const llvm::DominatorTree& dominators,
    const llvm::PostDominatorTree& post_dominators);

}  // namespace metalloid::compiler
