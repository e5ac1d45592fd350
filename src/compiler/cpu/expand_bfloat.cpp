// Computes bfloats as floats, and converts them with integers. LLVM would call
// a function for each, or use an instruction of x86 that flushes denormals.
//
//   %sum = fadd bfloat %a, %b
//   =>
//   %wide = fadd float (bits of %a << 16), (bits of %b << 16)
//   %sum = the high half of (bits of %wide + 0x7fff + its bit 16)

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/cpu/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

using llvm::Instruction;
using llvm::Type;
using llvm::Value;

bool is_bfloat(const Value* value) {
  return value->getType()->getScalarType()->isBFloatTy();
}

class Expander : llvm::IRBuilder<> {
 public:
  explicit Expander(Instruction& instruction)
      : IRBuilder(&instruction), old_(instruction) {}

  /// Null for an instruction that only moves bits.
  Value* expand() {
    if (auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&old_)) {
      return expand_intrinsic(*call);
    }
    if (auto* binary = llvm::dyn_cast<llvm::BinaryOperator>(&old_)) {
      return narrow(CreateBinOp(binary->getOpcode(), operand(0), operand(1)));
    }
    Value* first = old_.getOperand(0);
    switch (old_.getOpcode()) {
      case Instruction::FNeg:
        return CreateBitCast(CreateXor(bits_of(first), 0x8000), old_.getType());
      case Instruction::FCmp:
        return CreateFCmp(llvm::cast<llvm::FCmpInst>(old_).getPredicate(),
                          operand(0), operand(1));
      case Instruction::FPExt:
        return CreateFPExt(operand(0), old_.getType());
      case Instruction::FPToSI:
        return CreateFPToSI(operand(0), old_.getType());
      case Instruction::FPToUI:
        return CreateFPToUI(operand(0), old_.getType());
      case Instruction::FPTrunc:
        return narrow(first);
      case Instruction::SIToFP:
      case Instruction::UIToFP:
        return narrow(from_integer(first));
      default:
        return nullptr;
    }
  }

 private:
  static Type* shaped_like(const Value* value, Type* element) {
    return value->getType()->getWithNewType(element);
  }

  static Value* number_like(const Value* value, uint64_t number) {
    return llvm::ConstantInt::get(value->getType(), number);
  }

  Value* bits_of(Value* value) {
    const unsigned width = value->getType()->getScalarSizeInBits();
    return CreateBitCast(value, shaped_like(value, getIntNTy(width)));
  }

  Value* widen(Value* value) {
    Value* bits = CreateZExt(bits_of(value), shaped_like(value, getInt32Ty()));
    return CreateBitCast(CreateShl(bits, 16), shaped_like(value, getFloatTy()));
  }

  Value* operand(unsigned index) { return widen(old_.getOperand(index)); }

  /// Rounding to odd keeps what a second, coarser rounding needs to be right.
  Value* to_odd_float(Value* value) {
    Value* nearest = CreateFPTrunc(value, shaped_like(value, getFloatTy()));
    Value* back = CreateFPExt(nearest, value->getType());
    Value* bits = bits_of(nearest);
    Value* went_up = CreateICmpUGT(bits_of(back), bits_of(value));
    Value* odd =
        CreateOr(CreateAdd(bits, CreateSExt(went_up, bits->getType())), 1);
    return CreateBitCast(CreateSelect(CreateFCmpONE(back, value), odd, bits),
                         nearest->getType());
  }

  Value* narrow(Value* value) {
    if (value->getType()->getScalarType()->isDoubleTy()) {
      value = to_odd_float(value);
    }
    Value* bits = bits_of(value);
    Value* rounded = CreateAdd(CreateAdd(bits, number_like(bits, 0x7fff)),
                               CreateAnd(CreateLShr(bits, 16), 1));
    Value* chosen = CreateSelect(CreateFCmpUNO(value, value),
                                 CreateOr(bits, 0x400000), rounded);
    return CreateBitCast(
        CreateTrunc(CreateLShr(chosen, 16), shaped_like(value, getInt16Ty())),
        shaped_like(value, getBFloatTy()));
  }

  /// Exact, or rounded to odd.
  Value* from_integer(Value* value) {
    const unsigned width = value->getType()->getScalarSizeInBits();
    const auto convert = [&](Value* integer) {
      Type* element = width <= 16 ? getFloatTy() : getDoubleTy();
      return CreateCast(llvm::cast<llvm::CastInst>(old_).getOpcode(), integer,
                        shaped_like(value, element));
    };
    Value* nearest = convert(value);
    if (width <= 32) {
      return nearest;
    }
    Value* low = number_like(value, 0x7ff);
    Value* odd = CreateAnd(
        CreateOr(value, CreateAdd(CreateAnd(value, low), low)), CreateNot(low));
    Value* is_exact =
        CreateFCmpOLT(CreateUnaryIntrinsic(llvm::Intrinsic::fabs, nearest),
                      llvm::ConstantFP::get(nearest->getType(), 0x1p53));
    return CreateSelect(is_exact, nearest, convert(odd));
  }

  Value* expand_intrinsic(llvm::IntrinsicInst& call) {
    const llvm::Intrinsic::ID id = call.getIntrinsicID();
    if (id == llvm::Intrinsic::fmuladd) {
      Value* product = narrow(CreateFMul(operand(0), operand(1)));
      return narrow(CreateFAdd(widen(product), operand(2)));
    }
    if (!call.doesNotAccessMemory() || call.getType()->isStructTy()) {
      return nullptr;
    }
    Type* element = id == llvm::Intrinsic::fma ? getDoubleTy() : getFloatTy();
    llvm::SmallVector<Value*> arguments;
    for (Value* argument : call.args()) {
      arguments.push_back(
          is_bfloat(argument)
              ? CreateFPExt(widen(argument), shaped_like(argument, element))
              : argument);
    }
    if (!is_bfloat(&call)) {
      return CreateIntrinsic(call.getType(), id, arguments);
    }
    return narrow(CreateIntrinsic(shaped_like(&call, element), id, arguments));
  }

  Instruction& old_;
};

const NamedPass expand_bfloat_pass("expand-bfloat", expand_bfloat);

}  // namespace

void expand_bfloat(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (Instruction& instruction :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      if (instruction.getNumOperands() == 0 ||
          !(is_bfloat(&instruction) || is_bfloat(instruction.getOperand(0)))) {
        continue;
      }
      if (Value* expanded = Expander(instruction).expand()) {
        instruction.replaceAllUsesWith(expanded);
        instruction.eraseFromParent();
      }
    }
  }
}

}  // namespace metalloid::compiler::cpu
