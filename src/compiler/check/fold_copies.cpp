// Inlining leaves a struct that was returned as a value, and phis of one value.
// Both hide where a pointer or an atomic's result comes from. LLVM's own pass
// would also delete the accesses whose values go unused.
//
//   %cell = insertvalue {ptr} poison, ptr %c, 0
//   %p = extractvalue {ptr} %cell, 0
//   =>
//   %c

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

const NamedPass fold_copies_pass("fold-copies", fold_copies);

}  // namespace

void fold_copies(llvm::Module& module) {
  for (llvm::Function* function : definitions_of(module)) {
    llvm::EliminateUnreachableBlocks(*function);
    for (llvm::BasicBlock& block : *function) {
      if (block.getSinglePredecessor() != nullptr) {
        llvm::FoldSingleEntryPHINodes(&block);
      }
    }
  }
  for (llvm::Instruction* instruction : instructions_of(module)) {
    auto* part = llvm::dyn_cast<llvm::ExtractValueInst>(instruction);
    if (llvm::Value* inserted =
            part != nullptr
                ? llvm::FindInsertedValue(part->getAggregateOperand(),
                                          part->getIndices())
                : nullptr) {
      part->replaceAllUsesWith(inserted);
      part->eraseFromParent();
    }
  }
  // What has been taken apart is of no more use.
  const std::vector<llvm::Instruction*> all = instructions_of(module);
  for (llvm::Instruction* each : llvm::reverse(all)) {
    if (llvm::isa<llvm::InsertValueInst>(each) && each->use_empty()) {
      each->eraseFromParent();
    }
  }
}

}  // namespace metalloid::compiler::check
