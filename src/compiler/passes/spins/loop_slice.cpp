#include "compiler/passes/spins/loop_slice.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

namespace metalloid::compiler {

llvm::Value* address_of_access(llvm::Instruction& instruction) {
  if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
    return update->getPointerOperand();
  }
  if (auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
    return swap->getPointerOperand();
  }
  if (auto* copy = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
    return copy->getRawDest();
  }
  return llvm::getLoadStorePointerOperand(&instruction);
}

bool may_share_object(const llvm::Value* first, const llvm::Value* second) {
  llvm::SmallVector<const llvm::Value*> ones;
  llvm::SmallVector<const llvm::Value*> others;
  llvm::getUnderlyingObjects(first, ones, nullptr, 0);
  llvm::getUnderlyingObjects(second, others, nullptr, 0);
  const auto is_unknown = [](const llvm::Value* object) {
    return !llvm::isa<llvm::Argument, llvm::AllocaInst, llvm::Constant>(object);
  };
  return llvm::any_of(others, is_unknown) ||
         llvm::any_of(ones, [&](const llvm::Value* object) {
           return is_unknown(object) || llvm::is_contained(others, object);
         });
}

void LoopSlice::add_exits() {
  llvm::SmallVector<llvm::BasicBlock*> exiting;
  loop_.getExitingBlocks(exiting);
  for (llvm::BasicBlock* block : exiting) {
    add_with_conditions(*block->getTerminator());
  }
  follow();
}

void LoopSlice::add_shared_stores() {
  for (llvm::BasicBlock* block : loop_.blocks()) {
    for (llvm::Instruction& instruction : *block) {
      const llvm::Value* address = address_of_access(instruction);
      if (address != nullptr && !llvm::isa<llvm::LoadInst>(instruction) &&
          !llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(address, 0))) {
        add_with_conditions(instruction);
      }
    }
  }
  follow();
}

void LoopSlice::add(llvm::Value* value) {
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (instruction != nullptr && loop_.contains(instruction)) {
    found_.insert(instruction);
  }
}

/// The branches on the ways between a block and one that it dominates.
void LoopSlice::add_branches(llvm::BasicBlock* from, llvm::BasicBlock* to) {
  llvm::SmallSetVector<llvm::BasicBlock*, 16> between;
  between.insert(to);
  for (size_t next = 0; next < between.size(); ++next) {
    if (between[next] != from) {
      for (llvm::BasicBlock* earlier : llvm::predecessors(between[next])) {
        between.insert(earlier);
        add(earlier->getTerminator());
      }
    }
  }
}

/// Adds the branches that can lead a turn of the loop past it, too.
void LoopSlice::add_with_conditions(llvm::Instruction& instruction) {
  add(&instruction);
  llvm::BasicBlock* block = instruction.getParent();
  if (!conditioned_.insert(block).second) {
    return;
  }
  llvm::BasicBlock* in_every_turn = block;
  llvm::SmallVector<llvm::BasicBlock*> latches;
  loop_.getLoopLatches(latches);
  for (llvm::BasicBlock* latch : latches) {
    in_every_turn =
        dominators_.findNearestCommonDominator(in_every_turn, latch);
  }
  add_branches(in_every_turn, block);
}

void LoopSlice::add_stores_to(const llvm::Value* address) {
  for (llvm::BasicBlock* block : loop_.blocks()) {
    for (llvm::Instruction& instruction : *block) {
      const llvm::Value* written = address_of_access(instruction);
      if (written != nullptr && !llvm::isa<llvm::LoadInst>(instruction) &&
          may_share_object(written, address)) {
        add_with_conditions(instruction);
      }
    }
  }
}

void LoopSlice::follow() {
  for (; followed_ < found_.size(); ++followed_) {
    llvm::Instruction& instruction = *found_[followed_];
    for (llvm::Value* operand : instruction.operands()) {
      add(operand);
    }
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
      llvm::SmallVector<llvm::BasicBlock*> sources(phi->blocks());
      llvm::erase_if(sources,
                     [&](const auto* each) { return !loop_.contains(each); });
      llvm::BasicBlock* fork = sources.front();
      for (llvm::BasicBlock* source : sources) {
        fork = dominators_.findNearestCommonDominator(fork, source);
      }
      for (llvm::BasicBlock* source : sources) {
        add(source->getTerminator());
        add_branches(fork, source);
      }
    } else if (auto* copy =
                   llvm::dyn_cast<llvm::MemTransferInst>(&instruction)) {
      add_stores_to(copy->getRawSource());
    } else if (const llvm::Value* address = address_of_access(instruction);
               address != nullptr && !instruction.getType()->isVoidTy()) {
      add_stores_to(address);
    }
  }
}

}  // namespace metalloid::compiler
