#include "compiler/passes/lockstep/stepped_copy.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/passes/kernel.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

constexpr llvm::StringLiteral number_metadata = "msl.access";

bool may_be_shared(const llvm::Instruction& instruction) {
  return instruction.mayReadOrWriteMemory() &&
         !llvm::isa<llvm::LifetimeIntrinsic>(instruction) &&
         !llvm::isa_and_nonnull<llvm::AllocaInst>(
             llvm::getLoadStorePointerOperand(&instruction));
}

void add_step(llvm::Instruction& access, bool is_rival) {
  llvm::Module& module = *access.getModule();
  llvm::IRBuilder<> builder(&access);
  llvm::Type* word = builder.getInt32Ty();
  builder.CreateCall(
      declare_operation(module, operation::step, builder.getVoidTy(), {word}),
      {builder.CreateCall(
          declare_operation(module, operation::active_lanes, word, {}))});
  if (is_rival) {
    builder.CreateCall(declare_operation(module, operation::after_arms,
                                         builder.getVoidTy(), {}));
  }
}

/// So that all lanes can read before any writes. Gives the half that reads.
llvm::Instruction* split_copy(llvm::MemTransferInst& copy, uint64_t bytes) {
  llvm::IRBuilder<> builder(&copy.getFunction()->getEntryBlock().front());
  llvm::AllocaInst* held =
      builder.CreateAlloca(llvm::ArrayType::get(builder.getInt8Ty(), bytes));
  held->setAlignment(copy.getSourceAlign().valueOrOne());
  builder.SetInsertPoint(&copy);
  llvm::Instruction* read =
      builder.CreateMemCpy(held, held->getAlign(), copy.getRawSource(),
                           copy.getSourceAlign(), bytes, copy.isVolatile());
  copy.setSource(held);
  return read;
}

}  // namespace

SteppedCopy::SteppedCopy(llvm::Module& original) : original_(original) {
  llvm::ValueToValueMapTy copies;
  copy_ = llvm::CloneModule(original, copies);
  llvm::IRBuilder<> builder(original.getContext());
  const unsigned kind = original.getMDKindID(number_metadata);
  for (llvm::Function& function : original) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (!may_be_shared(instruction)) {
        continue;
      }
      instruction.setMetadata(
          kind, llvm::MDNode::get(original.getContext(),
                                  llvm::ConstantAsMetadata::get(
                                      builder.getInt64(numbered_.size()))));
      numbered_.push_back(llvm::cast<llvm::Instruction>(copies[&instruction]));
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call != nullptr &&
          (llvm::isa<llvm::MemIntrinsic>(call) || call->hasByValArgument())) {
        block_operations_.push_back(numbered_.back());
      }
    }
  }
}

/// One with no number is a piece of a copy to or from a thread's variable.
llvm::SmallVector<llvm::Instruction*> SteppedCopy::sources_of(
    const llvm::Instruction& access) const {
  const llvm::MDNode* number = access.getMetadata(number_metadata);
  if (number == nullptr) {
    return block_operations_;
  }
  return {
      numbered_[llvm::mdconst::extract<llvm::ConstantInt>(number->getOperand(0))
                    ->getZExtValue()]};
}

std::unique_ptr<llvm::Module> SteppedCopy::with_steps(
    llvm::ArrayRef<SharedAccess> accesses,
    const llvm::DenseSet<const llvm::Instruction*>& rivals) {
  struct Step {
    bool is_rival = false;
    uint64_t copied_bytes = 0;
  };
  llvm::MapVector<llvm::Instruction*, Step> steps;
  const llvm::Instruction* previous = nullptr;
  for (const SharedAccess& access : accesses) {
    const bool has_two_sides =
        std::exchange(previous, access.instruction) == access.instruction;
    for (llvm::Instruction* source : sources_of(*access.instruction)) {
      Step& step = steps[source];
      step.is_rival |= rivals.contains(access.instruction);
      const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(source);
      if (has_two_sides && copy != nullptr && copy->getLengthInBytes()) {
        step.copied_bytes = copy->getLengthInBytes()->getZExtValue();
      }
    }
  }
  for (const auto& [source, step] : steps) {
    if (step.copied_bytes != 0) {
      add_step(*split_copy(*llvm::cast<llvm::MemTransferInst>(source),
                           step.copied_bytes),
               step.is_rival);
    }
    add_step(*source, step.is_rival);
  }
  return std::move(copy_);
}

void SteppedCopy::forget_numbers() {
  const unsigned kind = original_.getMDKindID(number_metadata);
  for (llvm::Function& function : original_) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      instruction.setMetadata(kind, nullptr);
    }
  }
}

}  // namespace metalloid::compiler
