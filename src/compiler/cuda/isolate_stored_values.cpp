// LLVM stores the low bits of a register with one narrow `st`, to memory or to
// a function's parameter or result. If that register holds a float, NVIDIA's
// assembler converts the float to an integer instead. After a move it does not.
//
//   %low = trunc i32 %bits to i16
//   store i16 %low, ptr %out
//
// becomes
//
//   %copy = call i16 asm "mov.b16 $0, $1;"(i16 %low)
//   store i16 %copy, ptr %out
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

llvm::Value* isolated(llvm::Value* value, llvm::IRBuilder<>& builder) {
  llvm::Type* type = value->getType();
  if (type->isAggregateType()) {
    const uint64_t count = type->isStructTy() ? type->getStructNumElements()
                                              : type->getArrayNumElements();
    for (unsigned index = 0; index < count; ++index) {
      value = builder.CreateInsertValue(
          value, isolated(builder.CreateExtractValue(value, index), builder),
          index);
    }
    return value;
  }
  const uint64_t bits = type->getPrimitiveSizeInBits();
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
      vector != nullptr && bits > 32) {
    for (uint64_t index = 0; index < vector->getNumElements(); ++index) {
      value = builder.CreateInsertElement(
          value, isolated(builder.CreateExtractElement(value, index), builder),
          index);
    }
    return value;
  }
  if (bits == 0 || bits > 64 || llvm::isa<llvm::Constant>(value)) {
    return value;
  }
  const uint64_t width = std::max<uint64_t>(llvm::bit_ceil(bits), 16);
  const std::string kind = width == 16 ? "h" : width == 32 ? "r" : "l";
  llvm::Type* exact = builder.getIntNTy(bits);
  llvm::Type* word = builder.getIntNTy(width);
  llvm::Value* copy = builder.CreateCall(
      llvm::InlineAsm::get(llvm::FunctionType::get(word, {word}, false),
                           "mov.b" + std::to_string(width) + " $0, $1;",
                           "=" + kind + "," + kind, false),
      {builder.CreateZExt(builder.CreateBitCast(value, exact), word)});
  return builder.CreateBitCast(builder.CreateTrunc(copy, exact), type);
}

/// It is narrow, or LLVM may cut it into pieces that are. Of an integer, it may
/// store only the bytes that differ from those that it loaded.
bool may_store_low_bits(const llvm::StoreInst& store) {
  const llvm::Value* value = store.getValueOperand();
  const uint64_t size_bytes =
      store.getDataLayout().getTypeStoreSize(value->getType());
  return size_bytes < 4 || !llvm::isPowerOf2_64(size_bytes) ||
         store.getAlign() < std::min<uint64_t>(size_bytes, 4) ||
         (store.getAlign() < 8 &&
          value->getType()->getScalarSizeInBits() == 64) ||
         llvm::isa<llvm::TruncInst>(value) || value->getType()->isIntegerTy();
}

const NamedPass isolate_pass("isolate-stored-values", isolate_stored_values);

}  // namespace

void isolate_stored_values(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      const bool is_real_call =
          call != nullptr && !call->isInlineAsm() &&
          call->getIntrinsicID() == llvm::Intrinsic::not_intrinsic;
      auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
      if (store != nullptr && may_store_low_bits(*store)) {
        llvm::IRBuilder<> builder(store);
        store->setOperand(0, isolated(store->getValueOperand(), builder));
      } else if (is_real_call || llvm::isa<llvm::ReturnInst>(instruction)) {
        llvm::IRBuilder<> builder(&instruction);
        for (llvm::Use& operand : instruction.operands()) {
          operand.set(isolated(operand, builder));
        }
      }
    }
  }
}

}  // namespace metalloid::compiler::cuda
