#include "compiler/cuda/fusion/uneven_loops.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/cuda/fusion/guesses.h"
#include "compiler/cuda/matrices/operands.h"
#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

/// Whether all the threads of a group have it alike, on each turn.
bool is_same_in_group(llvm::Value* condition, const llvm::Loop& loop) {
  EarlyValues early;
  llvm::SmallSetVector<llvm::Value*, 8> values;
  values.insert(condition);
  for (size_t index = 0; index < values.size(); ++index) {
    const std::optional<Axes> axes = early.axes_of(values[index]);
    if (axes && (*axes & EarlyValues::by_thread) == 0) {
      continue;
    }
    auto* step = llvm::cast<llvm::Instruction>(values[index]);
    const bool is_counter =
        llvm::isa<llvm::PHINode>(step) && step->getParent() == loop.getHeader();
    if (!is_counter && !is_arithmetic(*step)) {
      return false;
    }
    values.insert(step->value_op_begin(), step->value_op_end());
  }
  return true;
}

void even_out(const llvm::Loop& loop) {
  llvm::BasicBlock* exit = loop.getExitBlock();
  llvm::BasicBlock* before = loop.getLoopPreheader();
  auto* branch =
      llvm::cast<llvm::BranchInst>(loop.getLoopLatch()->getTerminator());
  llvm::IRBuilder<> builder(loop.getHeader(), loop.getHeader()->begin());
  llvm::PHINode* is_active = builder.CreatePHI(builder.getInt1Ty(), 2);
  builder.SetInsertPoint(branch);
  llvm::Value* stays = branch->getCondition();
  if (branch->getSuccessor(0) == exit) {
    stays = builder.CreateNot(stays);
    branch->swapSuccessors();
  }
  llvm::Value* goes_on = builder.CreateLogicalAnd(is_active, stays);
  is_active->addIncoming(builder.getTrue(), before);
  is_active->addIncoming(goes_on, branch->getParent());
  llvm::Value* finishes = builder.CreateXor(is_active, goes_on);
  branch->setCondition(call_on_registers(builder, in_any_member,
                                         builder.getInt1Ty(), {goes_on}));
  llvm::Instruction* on_finishing = llvm::SplitBlockAndInsertIfThen(
      finishes, &*std::prev(branch->getIterator()), false);

  // Volatile, or the results would wait in registers, and double their number.
  llvm::BasicBlock& entry = exit->getParent()->getEntryBlock();
  for (llvm::PHINode* result :
       llvm::to_vector(llvm::make_pointer_range(exit->phis()))) {
    builder.SetInsertPoint(&entry, entry.begin());
    llvm::Value* aside = builder.CreateAlloca(result->getType());
    builder.SetInsertPoint(on_finishing);
    builder.CreateStore(result->getIncomingValue(0), aside, true);
    builder.SetInsertPoint(exit->getFirstInsertionPt());
    result->replaceAllUsesWith(
        builder.CreateLoad(result->getType(), aside, true));
    result->eraseFromParent();
  }
}

bool has_barrier(const llvm::Loop& loop) {
  return llvm::any_of(loop.blocks(), [](const llvm::BasicBlock* block) {
    return llvm::any_of(*block, is_group_barrier);
  });
}

/// A finished member may only read tiles, where the others do. What the loop
/// stores, it would see the later turns of, so it must not look.
bool is_harmless(const llvm::Loop& loop, Axes uneven, const Tiles& tiles,
                 const Dependence& dependence) {
  std::vector<bool> is_stored(tiles.size());
  for (llvm::BasicBlock* block : loop.blocks()) {
    for (llvm::Instruction& each : *block) {
      for (const auto [use, writes] : pointers_accessed_by(each)) {
        const std::optional<size_t> tile = tiles.tile_entered_by(use->get());
        const llvm::Value* decider =
            tile && !writes ? llvm::cast<llvm::User>(use->get())->getOperand(0)
                            : &each;
        if (!each.isVolatile() &&
            ((dependence.of(decider) & uneven) != 0 || (writes && !tile))) {
          return false;
        }
        if (tile && writes) {
          is_stored[*tile] = true;
        }
      }
    }
  }
  for (llvm::BasicBlock* block : llvm::depth_first(loop.getExitBlock())) {
    for (const llvm::Instruction& each : *block) {
      const std::optional<size_t> tile = tiles.tile_entered_by(&each);
      if (tile && is_stored[*tile]) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

void even_out_loops(llvm::Function& function, const Tiles& tiles) {
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  const Dependence dependence(function, tiles, x_axis | y_axis, false);
  llvm::SmallVector<llvm::Loop*> uneven;
  for (llvm::Loop* loop : loops) {
    const llvm::BasicBlock* last = loop->getExitingBlock();
    if (loop->isInnermost() && last != nullptr &&
        last == loop->getLoopLatch() &&
        llvm::isa<llvm::BranchInst>(last->getTerminator()) &&
        dependence.of(last->getTerminator()) != 0 && has_barrier(*loop) &&
        is_same_in_group(last->getTerminator()->getOperand(0), *loop)) {
      uneven.push_back(loop);
    }
  }
  for (llvm::Loop* loop : uneven) {
    llvm::simplifyLoop(loop, &dominators, &loops, nullptr, nullptr, nullptr,
                       false);
    llvm::formLCSSA(*loop, dominators, &loops, nullptr);
  }
  for (const llvm::Loop* loop : uneven) {
    even_out(*loop);
  }
}

bool are_wasted_turns_harmless(llvm::Function& function, const Tiles& tiles,
                               const Dependence& dependence) {
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  return llvm::all_of(
      calls_of(*function.getParent(), in_any_member),
      [&](const llvm::CallInst* vote) {
        const Axes uneven = dependence.of(vote->getArgOperand(0));
        return uneven == 0 || is_harmless(*loops.getLoopFor(vote->getParent()),
                                          uneven, tiles, dependence);
      });
}

}  // namespace metalloid::compiler::cuda
