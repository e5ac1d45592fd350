#include "compiler/cuda/matrices/operands.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ConstantFolding.h>

#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

/// Whether it only moves floats, or changes their signs.
bool moves_elements(const llvm::Value* value) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  return llvm::isa<llvm::InsertElementInst, llvm::ExtractElementInst,
                   llvm::ShuffleVectorInst, llvm::PHINode, llvm::SelectInst,
                   llvm::FreezeInst>(value) ||
         (instruction != nullptr &&
          instruction->getOpcode() == llvm::Instruction::FNeg);
}

}  // namespace

llvm::Value* call_on_registers(llvm::IRBuilder<>& builder, llvm::StringRef name,
                               llvm::Type* result,
                               llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::CallInst* call = builder.CreateCall(
      declare_operation(
          *builder.GetInsertBlock()->getModule(), name, result,
          llvm::map_to_vector(arguments, std::mem_fn(&llvm::Value::getType))),
      arguments);
  call->setDoesNotAccessMemory();
  return call;
}

bool Narrower::can_narrow(llvm::Value* start) const {
  llvm::SmallVector<llvm::Value*> pending = {start};
  llvm::SmallPtrSet<llvm::Value*, 16> seen;
  while (!pending.empty()) {
    llvm::Value* value = pending.pop_back_val();
    if (!value->getType()->isFPOrFPVectorTy() || !seen.insert(value).second ||
        narrowed_.contains(value) || source_of(value) != nullptr) {
      continue;
    }
    if (!moves_elements(value)) {
      return false;
    }
    llvm::append_range(pending,
                       llvm::cast<llvm::User>(value)->operand_values());
  }
  return true;
}

llvm::Value* Narrower::narrow(llvm::Value* value) {
  if (llvm::Value* source = source_of(value)) {
    return source;
  }
  if (llvm::Value* known = narrowed_.lookup(value)) {
    return known;
  }
  auto* wide = llvm::cast<llvm::Instruction>(value);
  llvm::Instruction* copy = wide->clone();
  copy->mutateType(wide->getType()->getWithNewType(element_));
  copy->insertBefore(wide->getIterator());
  narrowed_[wide] = copy;
  for (llvm::Use& operand : copy->operands()) {
    if (operand->getType()->isFPOrFPVectorTy()) {
      operand.set(narrow(operand));
    }
  }
  return copy;
}

llvm::Value* Narrower::source_of(llvm::Value* value) const {
  llvm::Type* type = value->getType()->getWithNewType(element_);
  if (auto* widening = llvm::dyn_cast<llvm::FPExtInst>(value)) {
    return widening->getSrcTy() == type ? widening->getOperand(0) : nullptr;
  }
  auto* constant = llvm::dyn_cast<llvm::Constant>(value);
  if (constant == nullptr) {
    return nullptr;
  }
  llvm::Constant* narrow = llvm::ConstantFoldCastOperand(
      llvm::Instruction::FPTrunc, constant, type, layout_);
  const bool is_exact =
      llvm::isa<llvm::UndefValue>(constant) ||
      (narrow != nullptr &&
       llvm::ConstantFoldCastOperand(llvm::Instruction::FPExt, narrow,
                                     value->getType(), layout_) == constant);
  return is_exact ? narrow : nullptr;
}

/// All lanes come to a product, and so to the start of a loop that always has
/// one. Null if there is no such loop, or the pair changes in it.
llvm::BasicBlock* Transposer::before_loop(const llvm::Value* pair,
                                          llvm::BasicBlock* user) const {
  const llvm::Loop* loop = loops_.getLoopFor(user);
  const llvm::BasicBlock* last =
      loop != nullptr ? loop->getExitingBlock() : nullptr;
  return last != nullptr && loop->isOutermost() &&
                 loop->isLoopInvariant(pair) &&
                 dominators_.dominates(user, last)
             ? loop->getLoopPreheader()
             : nullptr;
}

llvm::Value* Transposer::transpose(llvm::Value* pair,
                                   llvm::IRBuilder<>& builder) {
  const bool is_narrow = pair->getType()->getPrimitiveSizeInBits() == 32;
  if (auto* cast = llvm::dyn_cast<llvm::BitCastInst>(pair);
      is_narrow && cast != nullptr) {
    pair = cast->getOperand(0);
  }
  if (is_matrix_load(pair)) {
    return reload(*llvm::cast<llvm::CallInst>(pair));
  }
  const llvm::IRBuilderBase::InsertPointGuard restore(builder);
  if (llvm::BasicBlock* before = before_loop(pair, builder.GetInsertBlock())) {
    builder.SetInsertPoint(before->getTerminator());
  }
  llvm::Value*& turned = turned_[{pair, builder.GetInsertBlock()}];
  if (turned == nullptr) {
    llvm::Type* type = is_narrow ? builder.getInt32Ty() : pair->getType();
    turned = call_on_registers(
        builder,
        is_narrow ? "__msl_cuda_transpose" : "__msl_cuda_transpose_floats",
        type, {builder.CreateBitCast(pair, type)});
  }
  return turned;
}

llvm::Value* Transposer::reload(llvm::CallInst& load) {
  llvm::Value*& turned = turned_[{&load, nullptr}];
  if (turned == nullptr) {
    llvm::IRBuilder<> builder(&load);
    llvm::Value* flag = builder.CreateZExt(
        builder.CreateIsNull(load.getArgOperand(3)), builder.getInt32Ty());
    llvm::Instruction* copy = builder.Insert(load.clone());
    copy->setOperand(3, flag);
    turned = copy;
  }
  return turned;
}

}  // namespace metalloid::compiler::cuda
