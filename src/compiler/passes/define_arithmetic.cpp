#include "compiler/passes/define_arithmetic.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

const NamedPass define_pass("define-arithmetic", define_arithmetic);

void wrap_count(llvm::Instruction& shift) {
  llvm::IRBuilder<> builder(&shift);
  const unsigned width = shift.getType()->getScalarSizeInBits();
  // Odd widths are Clang's own, for bit-fields.
  if (llvm::isPowerOf2_32(width)) {
    shift.setOperand(1, builder.CreateAnd(shift.getOperand(1), width - 1));
  }
}

/// A variable with no value must not be 1 in the test and 0 in the division.
void guard_divisor(llvm::Instruction& division) {
  llvm::IRBuilder<> builder(&division);
  llvm::Type* type = division.getType();
  llvm::Value* divisor = division.getOperand(1);
  if (!llvm::isa<llvm::Constant>(divisor)) {
    divisor = builder.CreateFreeze(divisor);
  }
  llvm::Value* traps = builder.CreateIsNull(divisor);
  llvm::Value* negates =
      builder.CreateICmpEQ(divisor, llvm::Constant::getAllOnesValue(type));
  const auto* known = llvm::dyn_cast<llvm::Constant>(negates);
  if ((division.getOpcode() == llvm::Instruction::SDiv ||
       division.getOpcode() == llvm::Instruction::SRem) &&
      (known == nullptr || !known->isNullValue())) {
    llvm::Constant* least = llvm::ConstantInt::get(
        type, llvm::APInt::getSignedMinValue(type->getScalarSizeInBits()));
    traps = builder.CreateOr(
        traps, builder.CreateAnd(negates, builder.CreateICmpEQ(
                                              division.getOperand(0), least)));
  }
  division.setOperand(
      1, builder.CreateSelect(traps, llvm::ConstantInt::get(type, 1), divisor));
}

void saturate(llvm::Instruction& conversion) {
  llvm::IRBuilder<> builder(&conversion);
  llvm::Value* real = conversion.getOperand(0);
  conversion.replaceAllUsesWith(builder.CreateIntrinsic(
      llvm::isa<llvm::FPToSIInst>(conversion) ? llvm::Intrinsic::fptosi_sat
                                              : llvm::Intrinsic::fptoui_sat,
      {conversion.getType(), real->getType()}, {real}));
  conversion.eraseFromParent();
}

}  // namespace

void define_arithmetic(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      if (instruction.isShift()) {
        wrap_count(instruction);
      } else if (instruction.isIntDivRem()) {
        guard_divisor(instruction);
      } else if (llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst>(instruction)) {
        saturate(instruction);
      }
    }
  }
}

}  // namespace metalloid::compiler
