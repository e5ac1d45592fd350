#include "compiler/cpu/vector/arithmetic.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <cmath>

#include "compiler/cpu/vector/calls.h"

namespace metalloid::compiler::cpu {
namespace {

bool is_signed_division(unsigned opcode) {
  return opcode == Instruction::SDiv || opcode == Instruction::SRem;
}

/// No processor divides vectors of integers, so one function does it by lanes.
llvm::Function* long_division(llvm::Module& module,
                              Instruction::BinaryOps opcode, Type* type) {
  const std::string name = std::string("lanes.") +
                           Instruction::getOpcodeName(opcode) +
                           std::to_string(type->getScalarSizeInBits());
  if (llvm::Function* known = module.getFunction(name)) {
    return known;
  }
  auto* function =
      llvm::Function::Create(llvm::FunctionType::get(type, {type, type}, false),
                             llvm::GlobalValue::InternalLinkage, name, module);
  function->addFnAttr(llvm::Attribute::NoInline);
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  llvm::IRBuilder<> builder(
      llvm::BasicBlock::Create(module.getContext(), "", function));
  Value* dividend = builder.CreateFreeze(function->getArg(0));
  Value* divisor = builder.CreateFreeze(function->getArg(1));
  builder.CreateRet(builder.CreateBinOp(
      opcode, dividend, safe_divisor(builder, opcode, dividend, divisor)));
  return function;
}

/// A quotient of reals with bits to spare is never rounded up to an integer.
Value* divide(LaneBuilder& builder, Instruction::BinaryOps opcode, Value* a,
              Value* b) {
  Type* type = a->getType();
  const unsigned bits = type->getScalarSizeInBits();
  if (const auto* known = llvm::dyn_cast<llvm::Constant>(b);
      known != nullptr && known->getSplatValue() != nullptr) {
    return builder.CreateBinOp(opcode, a, safe_divisor(builder, opcode, a, b));
  }
  if (bits > 32) {
    return builder.CreateCall(long_division(builder.module(), opcode, type),
                              {a, b});
  }
  const bool is_signed = is_signed_division(opcode);
  Type* word = builder.part_for(builder.getInt32Ty());
  Type* real = builder.part_for(bits <= 16 ? builder.getFloatTy()
                                           : builder.getDoubleTy());
  const bool needs_sign_bit = !is_signed && bits == 32;
  const auto to_real = [&](Value* value) {
    value = builder.CreateIntCast(value, word, is_signed);
    return needs_sign_bit ? builder.CreateUIToFP(value, real)
                          : builder.CreateSIToFP(value, real);
  };
  Value* dividend = to_real(a);
  Value* ratio = builder.CreateFDiv(dividend, to_real(b));
  Value* quotient =
      builder.CreateTrunc(needs_sign_bit ? builder.CreateFPToUI(ratio, word)
                                         : builder.CreateFPToSI(ratio, word),
                          type);
  return opcode == Instruction::UDiv || opcode == Instruction::SDiv
             ? quotient
             : builder.CreateSub(a, builder.CreateMul(quotient, b));
}

/// LLVM would do it lane by lane for x86.
Value* convert_saturating(LaneBuilder& builder, Value* real, Type* type,
                          bool is_signed) {
  if (real->getType()->getScalarType()->isHalfTy()) {
    real = builder.CreateFPExt(real, builder.part_for(builder.getFloatTy()));
  }
  const unsigned bits = type->getScalarSizeInBits();
  Type* wide = bits < 32 ? builder.part_for(builder.getInt32Ty()) : type;
  const auto integer = [&](const llvm::APInt& value) {
    const unsigned width = wide->getScalarSizeInBits();
    return llvm::ConstantInt::get(
        wide, is_signed ? value.sext(width) : value.zext(width));
  };
  const double limit = std::ldexp(1, static_cast<int>(bits) - is_signed);
  const auto bound = [&](double value) {
    return llvm::ConstantFP::get(real->getType(), value);
  };
  Value* zero = llvm::Constant::getNullValue(wide);
  Value* result = is_signed || bits < 32 ? builder.CreateFPToSI(real, wide)
                                         : builder.CreateFPToUI(real, wide);
  result = builder.CreateSelect(
      builder.CreateFCmpOGE(real, bound(limit)),
      integer(is_signed ? llvm::APInt::getSignedMaxValue(bits)
                        : llvm::APInt::getMaxValue(bits)),
      result);
  if (is_signed) {
    result = builder.CreateSelect(builder.CreateFCmpOLE(real, bound(-limit)),
                                  integer(llvm::APInt::getSignedMinValue(bits)),
                                  result);
  }
  Value* is_kept = is_signed ? builder.CreateFCmpORD(real, real)
                             : builder.CreateFCmpOGT(real, bound(0));
  return builder.CreateTrunc(builder.CreateSelect(is_kept, result, zero), type);
}

bool stays_scalar(const llvm::IntrinsicInst& call, unsigned argument) {
  return llvm::isVectorIntrinsicWithScalarOpAtArg(call.getIntrinsicID(),
                                                  argument, nullptr);
}

Value* widen_intrinsic(LaneBuilder& builder, const llvm::IntrinsicInst& call,
                       llvm::ArrayRef<Value*> operands) {
  const llvm::Intrinsic::ID id = call.getIntrinsicID();
  Type* type = builder.part_for(call.getType());
  if (builder.unit.is_x86 && type->getScalarSizeInBits() <= 64 &&
      (id == llvm::Intrinsic::fptosi_sat ||
       id == llvm::Intrinsic::fptoui_sat)) {
    return convert_saturating(builder, operands[0], type,
                              id == llvm::Intrinsic::fptosi_sat);
  }
  llvm::SmallVector<Value*> arguments(operands);
  for (unsigned index = 0; index < arguments.size(); ++index) {
    if (stays_scalar(call, index)) {
      arguments[index] = call.getArgOperand(index);
    }
  }
  return builder.CreateIntrinsic(type, id, arguments);
}

Value* widen_cast(LaneBuilder& builder, const llvm::CastInst& cast,
                  Value* operand) {
  Type* type = builder.part_for(cast.getType());
  if (cast.getSrcTy()->isPointerTy() || cast.getType()->isPointerTy()) {
    return builder.CreateZExtOrTrunc(operand, type);
  }
  // Only signed words are converted by one instruction everywhere.
  if (llvm::isa<llvm::UIToFPInst>(cast) &&
      cast.getSrcTy()->getIntegerBitWidth() < 32) {
    return builder.CreateSIToFP(
        builder.CreateZExt(operand, builder.part_for(builder.getInt32Ty())),
        type);
  }
  if (llvm::isa<llvm::UIToFPInst>(cast) && cast.hasNonNeg()) {
    return builder.CreateSIToFP(operand, type);
  }
  return builder.CreateCast(cast.getOpcode(), operand, type);
}

}  // namespace

Value* safe_divisor(llvm::IRBuilderBase& builder, unsigned opcode,
                    Value* dividend, Value* divisor) {
  Type* type = divisor->getType();
  Value* traps = builder.CreateIsNull(divisor);
  if (is_signed_division(opcode)) {
    Value* least = llvm::ConstantInt::get(
        type, llvm::APInt::getSignedMinValue(type->getScalarSizeInBits()));
    Value* negates =
        builder.CreateICmpEQ(divisor, llvm::Constant::getAllOnesValue(type));
    traps = builder.CreateOr(
        traps,
        builder.CreateAnd(negates, builder.CreateICmpEQ(dividend, least)));
  }
  return builder.CreateSelect(traps, llvm::ConstantInt::get(type, 1), divisor);
}

bool is_lanewise(const Instruction& instruction) {
  if (!is_scalar(instruction.getType()) ||
      !llvm::all_of(inputs_of(instruction), [](const Value* input) {
        return is_scalar(input->getType());
      })) {
    return false;
  }
  if (const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
    return llvm::isTriviallyVectorizable(call->getIntrinsicID()) &&
           llvm::all_of(call->args(), [&](const llvm::Use& argument) {
             return llvm::isa<llvm::Constant>(argument) ||
                    !stays_scalar(*call, argument.getOperandNo());
           });
  }
  return llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::CmpInst,
                   llvm::CastInst, llvm::SelectInst, llvm::FreezeInst,
                   llvm::GetElementPtrInst>(instruction);
}

Value* widen(LaneBuilder& builder, const Instruction& instruction,
             llvm::ArrayRef<Value*> operands) {
  const llvm::IRBuilderBase::FastMathFlagGuard restore(builder);
  if (llvm::isa<llvm::FPMathOperator>(instruction)) {
    builder.setFastMathFlags(instruction.getFastMathFlags());
  }
  if (const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
    return widen_intrinsic(builder, *call, operands);
  }
  if (const auto* cast = llvm::dyn_cast<llvm::CastInst>(&instruction)) {
    return widen_cast(builder, *cast, operands[0]);
  }
  if (const auto* compare = llvm::dyn_cast<llvm::CmpInst>(&instruction)) {
    return builder.CreateCmp(compare->getPredicate(), operands[0], operands[1]);
  }
  if (const auto* binary = llvm::dyn_cast<llvm::BinaryOperator>(&instruction)) {
    return binary->isIntDivRem()
               ? divide(builder, binary->getOpcode(), operands[0], operands[1])
               : builder.CreateBinOp(binary->getOpcode(), operands[0],
                                     operands[1]);
  }
  switch (instruction.getOpcode()) {
    case Instruction::FNeg:
      return builder.CreateFNeg(operands[0]);
    case Instruction::Select:
      return builder.CreateSelect(operands[0], operands[1], operands[2]);
    case Instruction::GetElementPtr:
      return builder.CreateAdd(operands[0], operands[1]);
    default:
      return llvm::isa<llvm::Constant>(operands[0])
                 ? operands[0]
                 : builder.CreateFreeze(operands[0]);
  }
}

}  // namespace metalloid::compiler::cpu
