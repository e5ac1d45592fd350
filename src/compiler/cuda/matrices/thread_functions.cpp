#include "compiler/cuda/matrices/thread_functions.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/passes/kernel.h"

namespace metalloid::compiler::cuda {
namespace {

constexpr int max_expression_depth = 48;

bool is_thread_number(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  return call != nullptr &&
         call->getIntrinsicID() == llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x;
}

}  // namespace

ThreadFunctions::Offsets ThreadFunctions::offsets_of(llvm::Value*& address) {
  Offsets offsets(count_);
  address = address->stripPointerCasts();
  while (auto* step = llvm::dyn_cast<llvm::GEPOperator>(address)) {
    llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> indices;
    llvm::APInt constant(64, 0);
    if (!step->collectOffset(layout_, 64, indices, constant)) {
      return {};
    }
    indices[builder_.getInt64(1)] = constant;
    for (const auto& [index, scale] : indices) {
      const Values& values = values_of(index, 0);
      if (values.empty()) {
        return {};
      }
      for (size_t thread = 0; thread < count_; ++thread) {
        // Threadgroup memory's addresses have 32 bits.
        offsets[thread] += static_cast<int32_t>(
            (values[thread]->getUniqueInteger().sextOrTrunc(64) * scale)
                .getZExtValue());
      }
    }
    address = step->getPointerOperand()->stripPointerCasts();
  }
  const bool is_variable =
      llvm::isa<llvm::GlobalVariable>(address) &&
      address->getType()->getPointerAddressSpace() == threadgroup_space;
  return is_variable ? offsets : Offsets();
}

llvm::Value* ThreadFunctions::in_first_lane(llvm::Value* value) {
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (instruction == nullptr) {
    return value;
  }
  if (llvm::Value* known = first_lanes_.lookup(value)) {
    return known;
  }
  llvm::Instruction* copy = instruction->clone();
  copy->dropPoisonGeneratingFlags();
  for (llvm::Use& operand : copy->operands()) {
    operand.set(in_first_lane(operand));
  }
  builder_.Insert(copy);
  return first_lanes_[value] =
             is_thread_number(value) ? builder_.CreateAnd(copy, ~31U) : copy;
}

const ThreadFunctions::Values& ThreadFunctions::values_of(llvm::Value* value,
                                                          int depth) {
  if (!values_.contains(value)) {
    values_[value] = work_out(value, depth);
  }
  return values_[value];
}

ThreadFunctions::Values ThreadFunctions::work_out(llvm::Value* value,
                                                  int depth) {
  if (auto* number = llvm::dyn_cast<llvm::ConstantInt>(value)) {
    return Values(count_, number);
  }
  Values values;
  if (is_thread_number(value)) {
    for (size_t thread = 0; thread < count_; ++thread) {
      values.push_back(builder_.getInt32(thread));
    }
    return values;
  }
  if (depth == max_expression_depth ||
      !llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::ICmpInst,
                 llvm::SelectInst>(value)) {
    return {};
  }
  auto* instruction = llvm::cast<llvm::Instruction>(value);
  llvm::SmallVector<const Values*, 3> operands;
  for (llvm::Value* operand : instruction->operand_values()) {
    operands.push_back(&values_of(operand, depth + 1));
    if (operands.back()->empty()) {
      return {};
    }
  }
  for (size_t thread = 0; thread < count_; ++thread) {
    llvm::SmallVector<llvm::Constant*, 3> own;
    for (const Values* operand : operands) {
      own.push_back((*operand)[thread]);
    }
    values.push_back(llvm::ConstantFoldInstOperands(instruction, own, layout_));
    if (!llvm::isa_and_nonnull<llvm::ConstantInt>(values.back())) {
      return {};
    }
  }
  return values;
}

}  // namespace metalloid::compiler::cuda
