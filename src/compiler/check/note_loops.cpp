// Keeps the site of the latest turn of a loop, call or trap, which is where a
// timeout or a crash is reported.
//
//   br i1 %again, label %loop, label %done
//   =>
//   call void @__check_note(i32 %site)
//   br i1 %again, label %loop, label %done

#include <llvm/Analysis/CFG.h>

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

/// A branch that a pass has made has no line, so it takes an earlier one.
void note(llvm::Instruction* place) {
  while (place != nullptr && !place->getDebugLoc()) {
    place = place->getPrevNode();
  }
  if (place != nullptr && !llvm::isa<llvm::PHINode>(place)) {
    HookBuilder builder(place);
    builder.hook("note", {builder.site()});
  }
}

const NamedPass note_loops_pass("note-loops", note_loops);

}  // namespace

void note_loops(llvm::Module& module) {
  for (llvm::Instruction* instruction : instructions_of(module)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(instruction);
    const llvm::Function* callee =
        call != nullptr ? call->getCalledFunction() : nullptr;
    if (call != nullptr && (callee == nullptr || !callee->isDeclaration() ||
                            call->doesNotReturn())) {
      note(call);
    }
  }
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) {
      continue;
    }
    llvm::SmallVector<
        std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>>
        edges;
    llvm::FindFunctionBackedges(function, edges);
    for (const auto& [latch, header] : edges) {
      note(const_cast<llvm::Instruction*>(latch->getTerminator()));
    }
  }
}

}  // namespace metalloid::compiler::check
