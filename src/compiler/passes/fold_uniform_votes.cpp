#include "compiler/passes/fold_uniform_votes.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/passes/analysis/lane_uniformity.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

const NamedPass fold_pass("fold-uniform-votes", fold_uniform_votes);

void remove_uniform_votes(llvm::Function& kernel) {
  const LaneUniformity uniformity(kernel);
  auto votes = calls_of(*kernel.getParent(), operation::agree);
  llvm::erase_if(votes, [&](const llvm::CallInst* vote) {
    return !uniformity.is_uniform(vote->getArgOperandUse(1));
  });
  for (llvm::CallInst* vote : votes) {
    vote->replaceAllUsesWith(vote->getArgOperand(0));
    vote->eraseFromParent();
  }
}

/// Replaces each web of phis that merges nothing but the live lanes.
void forward_live_lanes(llvm::Function& kernel) {
  const auto reads = calls_of(*kernel.getParent(), operation::live_lanes);
  if (reads.empty()) {
    return;
  }
  llvm::CallInst* live = reads.front();
  live->moveBefore(kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  for (llvm::CallInst* other : llvm::drop_begin(reads)) {
    other->replaceAllUsesWith(live);
    other->eraseFromParent();
  }
  llvm::SetVector<llvm::Value*> web;
  web.insert(live);
  for (size_t next = 0; next < web.size(); ++next) {
    for (llvm::User* user : web[next]->users()) {
      if (llvm::isa<llvm::PHINode>(user)) {
        web.insert(user);
      }
    }
  }
  llvm::SetVector<llvm::Value*> mixed;
  for (llvm::Value* phi : llvm::drop_begin(web)) {
    for (llvm::Value* incoming :
         llvm::cast<llvm::PHINode>(phi)->incoming_values()) {
      if (!web.contains(incoming) && !llvm::isa<llvm::UndefValue>(incoming)) {
        mixed.insert(phi);
      }
    }
  }
  for (size_t next = 0; next < mixed.size(); ++next) {
    for (llvm::User* user : mixed[next]->users()) {
      if (llvm::isa<llvm::PHINode>(user)) {
        mixed.insert(user);
      }
    }
  }
  for (llvm::Value* phi : llvm::drop_begin(web)) {
    if (!mixed.contains(phi)) {
      phi->replaceAllUsesWith(live);
      llvm::cast<llvm::PHINode>(phi)->eraseFromParent();
    }
  }
}

/// Lanes need to rejoin only where some may be left at a barrier while others
/// wait for them.
void simplify_barriers(llvm::Function& kernel) {
  llvm::Module& module = *kernel.getParent();
  const auto barriers = calls_of(module, operation::barrier);
  const auto is_whole = [](const llvm::CallInst* barrier) {
    return is_call_of(barrier->getArgOperand(0), operation::live_lanes);
  };
  if (has_simd_operations(module) && !llvm::all_of(barriers, is_whole)) {
    return;
  }
  for (llvm::CallInst* barrier : barriers) {
    if (!is_whole(barrier)) {
      llvm::IRBuilder<> builder(barrier);
      barrier->setArgOperand(0,
                             builder.CreateCall(module.getOrInsertFunction(
                                 operation::live_lanes, builder.getInt32Ty())));
    }
  }
  for (llvm::CallInst* rejoin : calls_of(module, operation::rejoin)) {
    rejoin->eraseFromParent();
  }
}

}  // namespace

void remove_unused_votes(llvm::Function& function) {
  const auto carries_mask = [](const llvm::Value* value) {
    return llvm::isa<llvm::PHINode>(value) ||
           is_call_of(value, operation::agree);
  };
  llvm::SetVector<llvm::Instruction*> masks;
  for (llvm::CallInst* vote :
       calls_of(*function.getParent(), operation::agree)) {
    masks.insert(vote);
  }
  llvm::SetVector<llvm::Value*> needed;
  for (size_t next = 0; next < masks.size(); ++next) {
    for (llvm::User* user : masks[next]->users()) {
      if (carries_mask(user)) {
        masks.insert(llvm::cast<llvm::Instruction>(user));
      } else {
        needed.insert(masks[next]);
      }
    }
  }
  for (size_t next = 0; next < needed.size(); ++next) {
    for (llvm::Value* operand :
         llvm::cast<llvm::User>(needed[next])->operands()) {
      if (carries_mask(operand)) {
        needed.insert(operand);
      }
    }
  }
  for (llvm::Instruction* mask : masks) {
    if (!needed.contains(mask)) {
      mask->replaceAllUsesWith(llvm::PoisonValue::get(mask->getType()));
      mask->eraseFromParent();
    }
  }
}

void fold_uniform_votes(llvm::Module& module) {
  llvm::Function& kernel = *module.getFunction(kernel_symbol);
  if (!calls_of(module, operation::agree).empty()) {
    remove_uniform_votes(kernel);
  }
  forward_live_lanes(kernel);
  simplify_barriers(kernel);
  remove_unused_votes(kernel);
}

}  // namespace metalloid::compiler
