#include "compiler/passes/analysis/skipped_barriers.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/SetOperations.h>
#include <llvm/Analysis/PostDominators.h>

#include "compiler/passes/analysis/lane_uniformity.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {

SkippedBarriers::SkippedBarriers(llvm::Function& kernel) {
  using Blocks = llvm::df_iterator_default_set<llvm::BasicBlock*>;
  Blocks waiting;
  Blocks before_barriers;
  for (llvm::CallInst* barrier :
       calls_of(*kernel.getParent(), operation::barrier)) {
    waiting.insert(barrier->getParent());
    for ([[maybe_unused]] const llvm::BasicBlock* earlier :
         llvm::inverse_depth_first_ext(barrier->getParent(), before_barriers)) {
    }
  }
  if (waiting.empty()) {
    return;
  }
  const LaneUniformity uniformity(kernel);
  const llvm::PostDominatorTree post_dominators(kernel);
  for (llvm::BasicBlock* fork : before_barriers) {
    if (!uniformity.parts_lanes(*fork)) {
      continue;
    }
    // For each way, its barriers up to where all ways join.
    llvm::SmallVector<std::pair<llvm::BasicBlock*, Blocks>, 2> arms;
    for (llvm::BasicBlock* first : llvm::successors(fork)) {
      Blocks& barriers = arms.emplace_back(first, Blocks()).second;
      Blocks seen;
      seen.insert(post_dominators[fork]->getIDom()->getBlock());
      for (llvm::BasicBlock* block : llvm::depth_first_ext(first, seen)) {
        if (waiting.contains(block)) {
          barriers.insert(block);
        }
      }
      exist |= !barriers.empty();
    }
    for (const auto& [first, barriers] : arms) {
      for (const auto& [other_first, others] : arms) {
        if (!llvm::set_is_subset(barriers, others)) {
          precede_others |= before_barriers.contains(other_first);
          are_in_both_arms |= !llvm::set_is_subset(others, barriers);
        }
      }
    }
  }
}

}  // namespace metalloid::compiler
