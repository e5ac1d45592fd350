// Takes a thread's own vectors and structs apart, since lanes hold scalars.
// LLVM's scalariser does most of it, once the rest is out of its way.
//
//   %halves = bitcast i32 %word to <2 x half>
//   %sum = fadd <2 x half> %halves, %other
//   =>
//   %sum.0 = fadd half (bitcast (trunc %word)), %other.0
//   %sum.1 = fadd half (bitcast (trunc (lshr %word, 16))), %other.1
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/cpu/lanes/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

using llvm::Instruction;
using llvm::Type;
using llvm::Value;

unsigned count_in(const Type* type) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  return vector != nullptr ? vector->getNumElements() : 1;
}

Value* split_cast(llvm::BitCastInst& cast) {
  llvm::IRBuilder<> builder(&cast);
  Value* source = cast.getOperand(0);
  Type* type = cast.getType();
  const unsigned from_bits = source->getType()->getScalarSizeInBits();
  const unsigned to_bits = type->getScalarSizeInBits();
  Type* integer = builder.getIntNTy(to_bits);
  Value* result = llvm::PoisonValue::get(type);
  for (unsigned index = 0; index < count_in(type); ++index) {
    const unsigned start = index * to_bits;
    Value* bits = nullptr;
    for (unsigned from = start / from_bits; from * from_bits < start + to_bits;
         ++from) {
      Value* piece =
          builder.CreateBitCast(source->getType()->isVectorTy()
                                    ? builder.CreateExtractElement(source, from)
                                    : source,
                                builder.getIntNTy(from_bits));
      const unsigned at = from * from_bits;
      if (at < start) {
        piece = builder.CreateLShr(piece, start - at);
      }
      piece = builder.CreateZExtOrTrunc(piece, integer);
      if (at > start) {
        piece = builder.CreateShl(piece, at - start);
      }
      bits = bits != nullptr ? builder.CreateOr(bits, piece) : piece;
    }
    Value* element = builder.CreateBitCast(bits, type->getScalarType());
    result = type->isVectorTy()
                 ? builder.CreateInsertElement(result, element, index)
                 : element;
  }
  return result;
}

Value* split_reduction(llvm::IntrinsicInst& call) {
  llvm::IRBuilder<> builder(&call);
  const llvm::Intrinsic::ID id = call.getIntrinsicID();
  const auto opcode = llvm::getArithmeticReductionInstruction(id);
  Value* vector = call.getArgOperand(call.arg_size() - 1);
  Value* total = call.arg_size() == 2 ? call.getArgOperand(0) : nullptr;
  for (unsigned index = 0; index < count_in(vector->getType()); ++index) {
    Value* element = builder.CreateExtractElement(vector, index);
    if (total == nullptr) {
      total = element;
    } else if (Instruction::isBinaryOp(opcode)) {
      total = builder.CreateBinOp(static_cast<Instruction::BinaryOps>(opcode),
                                  total, element);
    } else {
      total = builder.CreateBinaryIntrinsic(
          llvm::getMinMaxReductionIntrinsicOp(id), total, element);
    }
  }
  return total;
}

/// A phi, a select or a freeze of a struct becomes one for each field.
Value* split_struct(Instruction& whole, std::vector<Instruction*>& pending) {
  Type* type = whole.getType();
  auto* phi = llvm::dyn_cast<llvm::PHINode>(&whole);
  llvm::IRBuilder<> after(&*whole.getInsertionPointAfterDef().value());
  Value* result = llvm::PoisonValue::get(type);
  const uint64_t count = type->isStructTy() ? type->getStructNumElements()
                                            : type->getArrayNumElements();
  for (unsigned index = 0; index < count; ++index) {
    Instruction* field = whole.clone();
    field->mutateType(llvm::ExtractValueInst::getIndexedType(type, index));
    for (llvm::Use& operand : field->operands()) {
      const auto* own = llvm::dyn_cast<llvm::PHINode>(field);
      if (operand->getType() == type) {
        operand =
            llvm::IRBuilder<>(
                own != nullptr ? own->getIncomingBlock(operand)->getTerminator()
                               : &whole)
                .CreateExtractValue(operand, index);
      }
    }
    if (phi != nullptr) {
      // Edges from one block have to bring one value.
      auto& own = *llvm::cast<llvm::PHINode>(field);
      for (llvm::BasicBlock* from : own.blocks()) {
        own.setIncomingValueForBlock(from, own.getIncomingValueForBlock(from));
      }
    }
    field->insertBefore(whole.getIterator());
    pending.push_back(field);
    result = after.CreateInsertValue(result, field, index);
  }
  return result;
}

Value* split(Instruction& instruction, std::vector<Instruction*>& pending) {
  Type* type = instruction.getType();
  if (auto* cast = llvm::dyn_cast<llvm::BitCastInst>(&instruction);
      cast != nullptr &&
      (type->isVectorTy() != cast->getSrcTy()->isVectorTy() ||
       count_in(type) != count_in(cast->getSrcTy()))) {
    return split_cast(*cast);
  }
  if (callee_of(&instruction).starts_with("llvm.vector.reduce.")) {
    return split_reduction(llvm::cast<llvm::IntrinsicInst>(instruction));
  }
  if (type->isAggregateType() &&
      llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::FreezeInst>(
          instruction)) {
    return split_struct(instruction, pending);
  }
  return nullptr;
}

const NamedPass split_values_pass("split-values", split_values);

}  // namespace

void split_values(llvm::Module& module) {
  std::vector<Instruction*> pending = instructions_of(module);
  for (size_t next = 0; next < pending.size(); ++next) {
    if (Value* value = split(*pending[next], pending)) {
      replace_and_erase(*pending[next], value);
    }
  }
  run_llvm_passes(module, "function(scalarizer)");
}

}  // namespace metalloid::compiler::cpu
