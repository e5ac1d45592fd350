// Moves the locals that are still in memory off the stack, to where the host
// has room for their masks at a fixed distance.
//
//   %rows = alloca [8 x float]
//   %frame = call ptr @__check_begin(i32 %thread, i64 0)
//   =>
//   %frame = call ptr @__check_begin(i32 %thread, i64 32)
//   %rows = getelementptr i8, ptr %frame, i64 0

#include <llvm/IR/InstIterator.h>

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

/// The call that gives the function its frame. Its size is still to be set.
llvm::Use& frame_size_of(llvm::Function& function) {
  if (function.getName() == kernel_symbol) {
    return calls_of(*function.getParent(), "__check_begin")
        .front()
        ->getArgOperandUse(1);
  }
  HookBuilder builder(&function.getEntryBlock().front());
  llvm::CallInst* frame = builder.hook(
      "enter", {builder.getInt64(0), builder.getInt32(0)}, builder.getPtrTy());
  for (llvm::BasicBlock& block : function) {
    if (llvm::isa<llvm::ReturnInst>(block.getTerminator())) {
      HookBuilder(block.getTerminator()).hook("leave", {frame});
    }
  }
  return frame->getArgOperandUse(0);
}

void place_locals_of(llvm::Function& function) {
  llvm::SmallVector<llvm::AllocaInst*> locals;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
      locals.push_back(local);
    }
  }
  if (locals.empty()) {
    return;
  }
  llvm::Use& size = frame_size_of(function);
  auto* frame = llvm::cast<llvm::Instruction>(size.getUser());
  HookBuilder builder(frame);
  builder.move_after(*frame);
  uint64_t end = 0;
  for (llvm::AllocaInst* local : locals) {
    // Four bytes share a tag.
    const uint64_t offset =
        llvm::alignTo(end, std::max(local->getAlign(), llvm::Align(4)));
    end = offset + size_of_local(*local);
    local->replaceAllUsesWith(builder.CreatePtrAdd(
        frame, builder.getInt64(offset), local->getName()));
  }
  size.set(builder.getInt64(end));
  for (llvm::AllocaInst* local : locals) {
    local->eraseFromParent();
  }
}

const NamedPass place_locals_pass("place-locals", place_locals);

}  // namespace

void place_locals(llvm::Module& module) {
  for (llvm::Function* function : definitions_of(module)) {
    place_locals_of(*function);
  }
}

}  // namespace metalloid::compiler::check
