#include "compiler/passes/source_order.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace metalloid::compiler {
namespace {

void join_returns(llvm::Function& function) {
  llvm::IRBuilder<> builder(
      llvm::BasicBlock::Create(function.getContext(), "exit", &function));
  llvm::BasicBlock* exit = builder.GetInsertBlock();
  llvm::PHINode* result = function.getReturnType()->isVoidTy()
                              ? nullptr
                              : builder.CreatePHI(function.getReturnType(), 1);
  for (llvm::BasicBlock& block : function) {
    if (auto* leave =
            llvm::dyn_cast_or_null<llvm::ReturnInst>(block.getTerminator())) {
      if (result != nullptr) {
        result->addIncoming(leave->getReturnValue(), &block);
      }
      llvm::ReplaceInstWithInst(leave, llvm::BranchInst::Create(exit));
    }
  }
  llvm::ReturnInst::Create(function.getContext(), result, exit);
}

}  // namespace

SourceOrder::SourceOrder(llvm::Function& function) {
  join_returns(function);
  llvm::EliminateUnreachableBlocks(function);
  number(function);
  // Outer loops first, so that an inner latch at the same place precedes
  // theirs.
  for (int header = 0; header < size(); ++header) {
    llvm::SmallSetVector<llvm::BasicBlock*, 4> entering;
    llvm::SmallSetVector<llvm::BasicBlock*, 4> returning;
    llvm::BasicBlock* last = nullptr;
    for (llvm::BasicBlock* from : llvm::predecessors(blocks_[header])) {
      const bool returns = position_of(from) >= header;
      (returns ? returning : entering).insert(from);
      if (returns &&
          (last == nullptr || position_of(from) > position_of(last))) {
        last = from;
      }
    }
    if (last == nullptr) {
      continue;
    }
    if (entering.empty()) {
      is_structured_ = false;
      return;
    }
    llvm::SplitBlockPredecessors(blocks_[header], entering.getArrayRef(),
                                 ".preheader");
    llvm::BasicBlock* latch = llvm::SplitBlockPredecessors(
        blocks_[header], returning.getArrayRef(), ".latch");
    latch->moveAfter(last);
    // LLVM looks for a loop's pragmas on its latch.
    latch->getTerminator()->copyMetadata(*last->getTerminator(),
                                         {llvm::LLVMContext::MD_loop});
  }
  number(function);
  find_loops();
}

void SourceOrder::number(llvm::Function& function) {
  blocks_.clear();
  for (llvm::BasicBlock& block : function) {
    positions_[&block] = size();
    blocks_.push_back(&block);
  }
}

void SourceOrder::find_loops() {
  latches_.assign(size(), none);
  loops_.assign(size(), none);
  earliest_.assign(size(), size());
  latest_.assign(size(), 0);
  for (int from = 0; from < size(); ++from) {
    for (const llvm::BasicBlock* successor : llvm::successors(blocks_[from])) {
      const int to = position_of(successor);
      earliest_[to] = std::min(earliest_[to], from);
      latest_[from] = std::max(latest_[from], to);
      latches_[to] = to <= from ? from : latches_[to];
    }
  }
  std::vector<int> open;
  for (int position = 0; position < size(); ++position) {
    if (!open.empty() && earliest_[position] < open.back()) {
      is_structured_ = false;
    }
    if (latches_[position] != none) {
      is_structured_ &=
          open.empty() || latches_[position] < latches_[open.back()];
      open.push_back(position);
    }
    loops_[position] = open.empty() ? none : open.back();
    if (!open.empty() && latches_[open.back()] == position) {
      open.pop_back();
    }
  }
}

int SourceOrder::gate_of(int position) const {
  int gate = std::min(earliest_[position], position - 1);
  for (int between = position - 1; between >= gate; --between) {
    const int loop = loops_[between];
    if (loop != none && latches_[loop] < position) {
      gate = std::min(gate, loop - 1);
    }
    if (between > gate) {
      gate = std::min(gate, earliest_[between]);
    }
  }
  return gate;
}

bool SourceOrder::is_bypassed(int gate, int position) const {
  return std::any_of(latest_.begin() + gate, latest_.begin() + position,
                     [&](int target) { return target > position; });
}

}  // namespace metalloid::compiler
