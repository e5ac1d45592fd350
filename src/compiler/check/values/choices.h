#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Instructions.h>

#include <optional>

namespace metalloid::compiler::check {

/// A branch that does no more than choose among values, as in `a < b ? a : b`.
struct Choice {
  /// Where its ways meet.
  llvm::BasicBlock* join;

  /// The values there that depend on it.
  llvm::SmallVector<llvm::PHINode*> results;
};

/// None if a way from the branch has an effect or a loop.
std::optional<Choice> choice_at(llvm::Instruction& branch,
                                const llvm::PostDominatorTree& tree);

}  // namespace metalloid::compiler::check
