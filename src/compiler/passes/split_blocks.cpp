// Cuts long blocks, since the time to select and schedule a block's
// instructions grows faster than their number. A block whose address has been
// asked for is never merged with the one before it.
//
//   entry:  1,000 instructions
//   =>
//   entry:  250 instructions; br label %next
//   next:   250 instructions; ...

#include "compiler/passes/split_blocks.h"

#include <llvm/IR/Constants.h>

#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

/// Each split moves what follows it, so the last comes first.
void split(llvm::BasicBlock& block, size_t max_instructions) {
  llvm::SmallVector<llvm::Instruction*> starts;
  size_t count = 0;
  for (llvm::Instruction& instruction : block) {
    if (llvm::isa<llvm::AllocaInst, llvm::PHINode>(instruction)) {
      starts.clear();
      count = 0;
    } else if (++count > max_instructions && !instruction.isTerminator()) {
      starts.push_back(&instruction);
      count = 1;
    }
  }
  for (llvm::Instruction* start : llvm::reverse(starts)) {
    llvm::BlockAddress::get(block.splitBasicBlock(start));
  }
}

const NamedPass split_blocks_pass("split-blocks", [](llvm::Module& module) {
  split_blocks(module);
});

}  // namespace

void split_blocks(llvm::Module& module, size_t max_instructions) {
  for (llvm::Function& function : module) {
    for (llvm::BasicBlock& block : llvm::make_early_inc_range(function)) {
      split(block, max_instructions);
    }
  }
}

}  // namespace metalloid::compiler
