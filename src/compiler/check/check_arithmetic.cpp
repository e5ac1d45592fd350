// Reports signed overflow, division by zero, numbers outside the range of the
// integer or half that they are converted to, and false assertions. The library
// may overflow on purpose, so there only the marked vector operators count.
//
//   %sum = add nsw i32 %a, %b
//   =>
//   %both = call {i32, i1} @llvm.sadd.with.overflow.i32(i32 %a, i32 %b)
//   call void @__check_report(%both.1, signed_overflow, %a, %b, '+', %site)
//   %sum = add i32 %a, %b

#include <llvm/IR/Intrinsics.h>

#include <cmath>

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/check/source/mark_source.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

using __rt::Event;
using llvm::Instruction;

void check_overflow(Instruction& operation, llvm::Intrinsic::ID test,
                    char sign) {
  if (!is_signed(operation)) {
    return;
  }
  if (operation.getType()->isVectorTy() ||
      !is_library(*operation.getFunction())) {
    HookBuilder builder(&operation);
    for (unsigned index = 0; index < components_in(operation); ++index) {
      llvm::Value* a = builder.component(operation.getOperand(0), index);
      llvm::Value* b = builder.component(operation.getOperand(1), index);
      builder.report(builder.CreateExtractValue(
                         builder.CreateBinaryIntrinsic(test, a, b), 1),
                     Event::signed_overflow,
                     builder.CreateSExtOrTrunc(a, builder.getInt64Ty()),
                     builder.CreateSExtOrTrunc(b, builder.getInt64Ty()), sign);
    }
  }
  operation.setHasNoSignedWrap(false);
}

void check_divisor(Instruction& division, bool has_sign) {
  HookBuilder builder(&division);
  const unsigned bits = division.getType()->getScalarSizeInBits();
  for (unsigned index = 0; index < components_in(division); ++index) {
    llvm::Value* b = builder.component(division.getOperand(1), index);
    builder.report(builder.CreateIsNull(b), Event::zero_divisor);
    if (!has_sign || bits < 32) {
      continue;
    }
    llvm::Value* negates =
        builder.CreateICmpEQ(b, llvm::Constant::getAllOnesValue(b->getType()));
    if (negates != builder.getFalse()) {
      llvm::Value* is_lowest = builder.CreateICmpEQ(
          builder.component(division.getOperand(0), index),
          builder.getInt(llvm::APInt::getSignedMinValue(bits)));
      builder.report(builder.CreateAnd(negates, is_lowest), Event::zero_divisor,
                     builder.getInt64(1));
    }
  }
}

/// MSL defines the result for NaN, which fails both comparisons.
void check_conversion(Instruction& conversion, bool has_sign) {
  HookBuilder builder(&conversion);
  const auto bits =
      static_cast<int>(conversion.getType()->getScalarSizeInBits());
  const double past_highest = std::ldexp(1, bits - (has_sign ? 1 : 0));
  const double lowest = has_sign ? -past_highest : 0;
  const double before_lowest =
      std::min(lowest - 1, std::nextafter(lowest, -HUGE_VAL));
  llvm::Type* type = builder.getDoubleTy();
  for (unsigned index = 0; index < components_in(conversion); ++index) {
    llvm::Value* value = builder.component(conversion.getOperand(0), index);
    llvm::Value* single = builder.CreateFPCast(value, builder.getFloatTy());
    llvm::Value* exact =
        value->getType() == type ? value : builder.CreateFPExt(single, type);
    builder.report(builder.CreateOr(
                       builder.CreateFCmpOGE(
                           exact, llvm::ConstantFP::get(type, past_highest)),
                       builder.CreateFCmpOLE(
                           exact, llvm::ConstantFP::get(type, before_lowest))),
                   Event::bad_conversion,
                   builder.CreateBitCast(single, builder.getInt32Ty()));
  }
}

/// The library computes a function of halves in float. That its result is too
/// large is no fault of a conversion.
void check_half(Instruction& conversion) {
  const llvm::Function& function = *conversion.getFunction();
  const auto is_half = [](const llvm::Value& value) {
    return value.getType()->getScalarType()->isHalfTy();
  };
  if (!is_half(conversion) ||
      (is_library(function) && llvm::any_of(function.args(), is_half))) {
    return;
  }
  HookBuilder builder(&conversion);
  llvm::Type* type = conversion.getType()->getWithNewType(builder.getFloatTy());
  llvm::Value* value = conversion.getOperand(0);
  value = conversion.getOpcode() == Instruction::FPTrunc
              ? builder.CreateFPCast(value, type)
              : builder.CreateCast(
                    llvm::cast<llvm::CastInst>(conversion).getOpcode(), value,
                    type);
  llvm::Value* size =
      builder.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value);
  // From halfway between the largest half and 2^16, it rounds up.
  llvm::Value* overflows = builder.CreateAnd(
      builder.CreateFCmpOGE(size, llvm::ConstantFP::get(type, 65520)),
      builder.CreateFCmpOLT(size, llvm::ConstantFP::getInfinity(type)));
  for (unsigned index = 0; index < components_in(conversion); ++index) {
    builder.report(builder.component(overflows, index), Event::infinite_half,
                   builder.CreateBitCast(builder.component(value, index),
                                         builder.getInt32Ty()));
  }
}

void check(Instruction& instruction) {
  switch (const unsigned opcode = instruction.getOpcode()) {
    case Instruction::Add:
      return check_overflow(instruction, llvm::Intrinsic::sadd_with_overflow,
                            '+');
    case Instruction::Sub:
      return check_overflow(instruction, llvm::Intrinsic::ssub_with_overflow,
                            '-');
    case Instruction::Mul:
      return check_overflow(instruction, llvm::Intrinsic::smul_with_overflow,
                            '*');
    case Instruction::SDiv:
    case Instruction::SRem:
      return check_divisor(instruction, true);
    case Instruction::UDiv:
    case Instruction::URem:
      return check_divisor(instruction, false);
    case Instruction::FPToSI:
    case Instruction::FPToUI:
      return check_conversion(instruction, opcode == Instruction::FPToSI);
    case Instruction::FPTrunc:
    case Instruction::SIToFP:
    case Instruction::UIToFP:
      return check_half(instruction);
    default:
      return;
  }
}

/// The step is the next addition of vectors.
void mark_step(llvm::CallInst& mark) {
  for (Instruction* next = &mark; next != nullptr; next = next->getNextNode()) {
    if (next->getOpcode() == Instruction::Add &&
        next->getType()->isVectorTy()) {
      next->setHasNoSignedWrap(true);
      break;
    }
  }
  mark.eraseFromParent();
}

const NamedPass check_arithmetic_pass("check-arithmetic", check_arithmetic);

}  // namespace

void check_arithmetic(llvm::Module& module) {
  for (llvm::CallInst* mark : calls_of(module, step_mark)) {
    mark_step(*mark);
  }
  for (Instruction* instruction : instructions_of(module)) {
    check(*instruction);
  }
  remove_marks(module, signed_mark);
  for (llvm::CallInst* call : calls_of(module, "__check_assert")) {
    HookBuilder builder(call);
    builder.report(builder.CreateIsNull(call->getArgOperand(0)),
                   Event::false_assertion);
    call->eraseFromParent();
  }
}

}  // namespace metalloid::compiler::check
