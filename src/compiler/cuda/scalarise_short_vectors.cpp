// From sm_90, LLVM adds or compares two shorts with one `.s16x2` instruction.
// Where only its upper half is used, NVIDIA's assembler takes the lower half of
// a constant operand. So such arithmetic is done a component at a time.
//
//   %sum = add <2 x i16> %a, %b
//
// becomes
//
//   %x = add i16 %a.x, %b.x
//   %y = add i16 %a.y, %b.y
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

/// Bytes count too, since LLVM widens them to shorts.
bool is_short_arithmetic(const llvm::Instruction& instruction) {
  const llvm::Type* type = instruction.getType();
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return type->isVectorTy() &&
         (type->isIntOrIntVectorTy(8) || type->isIntOrIntVectorTy(16)) &&
         (call != nullptr
              ? llvm::isTriviallyVectorizable(call->getIntrinsicID()) &&
                    call->getArgOperand(0)->getType() == type
              : instruction.isBinaryOp() && !instruction.isBitwiseLogicOp());
}

void scalarise(llvm::Instruction& whole) {
  llvm::IRBuilder<> builder(&whole);
  auto* type = llvm::cast<llvm::FixedVectorType>(whole.getType());
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&whole);
  llvm::Value* result = llvm::PoisonValue::get(type);
  for (const uint64_t index : llvm::seq(type->getNumElements())) {
    llvm::SmallVector<llvm::Value*> operands;
    for (llvm::Value* each :
         call != nullptr ? call->args() : std::as_const(whole).operands()) {
      operands.push_back(each->getType()->isVectorTy()
                             ? builder.CreateExtractElement(each, index)
                             : each);
    }
    llvm::Value* component =
        call != nullptr
            ? builder.CreateIntrinsic(type->getElementType(),
                                      call->getIntrinsicID(), operands)
            : builder.CreateNAryOp(whole.getOpcode(), operands);
    result = builder.CreateInsertElement(result, component, index);
  }
  whole.replaceAllUsesWith(result);
  whole.eraseFromParent();
}

const NamedPass scalarise_pass("scalarise-short-vectors",
                               scalarise_short_vectors);

}  // namespace

void scalarise_short_vectors(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& each :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      if (is_short_arithmetic(each)) {
        scalarise(each);
      }
    }
  }
}

}  // namespace metalloid::compiler::cuda
