#include "compiler/passes/lockstep/critical_sections.h"

#include <llvm/ADT/SetVector.h>

#include "compiler/passes/operations.h"
#include "compiler/passes/spins/loop_slice.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

bool releases(llvm::Instruction& instruction, const llvm::Loop& loop) {
  const llvm::Value* written = address_of_access(instruction);
  const auto polls_it = [&](llvm::Instruction& each) {
    const llvm::Value* read = address_of_access(each);
    return read != nullptr && !each.getType()->isVoidTy() &&
           may_share_object(read, written);
  };
  return written != nullptr && !llvm::isa<llvm::LoadInst>(instruction) &&
         llvm::any_of(loop.blocks(), [&](llvm::BasicBlock* block) {
           return llvm::any_of(*block, polls_it);
         });
}

/// Empty unless every lane that leaves the loop this way comes to a release
/// before it meets any other.
llvm::SmallVector<const llvm::Instruction*> section_from(
    llvm::BasicBlock* exit, const llvm::Loop& loop,
    const llvm::DominatorTree& dominators,
    const llvm::PostDominatorTree& post_dominators) {
  llvm::SmallVector<const llvm::Instruction*> section;
  llvm::SmallSetVector<llvm::BasicBlock*, 8> blocks;
  blocks.insert(exit);
  for (size_t next = 0; next < blocks.size(); ++next) {
    llvm::BasicBlock* block = blocks[next];
    if (!dominators.dominates(loop.getHeader(), block)) {
      return {};
    }
    size_t held = 0;
    bool goes_on = !llvm::succ_empty(block);
    for (llvm::Instruction& instruction : *block) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call != nullptr && orders_lanes(*call)) {
        goes_on = false;
        break;
      }
      section.push_back(&instruction);
      if (post_dominators.dominates(block, exit) &&
          releases(instruction, loop)) {
        held = section.size();
      }
    }
    if (held != 0) {
      section.resize(held);
    } else if (goes_on) {
      blocks.insert_range(llvm::successors(block));
    } else {
      return {};
    }
  }
  return section;
}

}  // namespace

llvm::DenseSet<const llvm::Instruction*> find_critical_sections(
    llvm::Function& kernel, const llvm::LoopInfo& loops,
    const llvm::DominatorTree& dominators,
    const llvm::PostDominatorTree& post_dominators) {
  llvm::DenseSet<const llvm::Instruction*> found;
  for (const llvm::CallInst* spin :
       calls_of(*kernel.getParent(), operation::spin)) {
    const llvm::Loop& loop = *loops.getLoopFor(spin->getParent());
    llvm::SmallVector<llvm::BasicBlock*> exits;
    loop.getExitBlocks(exits);
    for (llvm::BasicBlock* exit : exits) {
      found.insert_range(section_from(exit, loop, dominators, post_dominators));
    }
  }
  return found;
}

}  // namespace metalloid::compiler
