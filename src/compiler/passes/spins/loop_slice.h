#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace metalloid::compiler {

/// Where a load, a store, an atomic or a copy leads; for a copy, where it
/// writes. Null for any other instruction.
llvm::Value* address_of_access(llvm::Instruction& instruction);

/// Whether two addresses may come from the same buffer or variable.
bool may_share_object(const llvm::Value* first, const llvm::Value* second);

/// The instructions of a loop on which some of its others depend: through
/// operands, through branches, and through what the loop itself stores.
class LoopSlice {
 public:
  LoopSlice(const llvm::Loop& loop, const llvm::DominatorTree& dominators)
      : loop_(loop), dominators_(dominators) {}

  /// Adds what decides whether the loop goes round again.
  void add_exits();

  /// Adds what decides the stores that other threads can see.
  void add_shared_stores();

  llvm::ArrayRef<llvm::Instruction*> instructions() const {
    return found_.getArrayRef();
  }

 private:
  void add(llvm::Value* value);
  void add_branches(llvm::BasicBlock* from, llvm::BasicBlock* to);
  void add_with_conditions(llvm::Instruction& instruction);
  void add_stores_to(const llvm::Value* address);
  void follow();

  const llvm::Loop& loop_;
  const llvm::DominatorTree& dominators_;
  llvm::SetVector<llvm::Instruction*> found_;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> conditioned_;
  size_t followed_ = 0;
};

}  // namespace metalloid::compiler
