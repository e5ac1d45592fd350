// Kernels cast an array in a struct to a type that the struct is not aligned
// for. Apple's GPUs allow that, and NVIDIA's fault.
//
//   %bits = getelementptr { i16, [4 x i8] }, ptr %blocks, i64 %i, i32 1
//   %word = load i32, ptr %bits, align 4
//
// becomes
//
//   %word = load i32, ptr %bits, align 2
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Operator.h>

#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

/// The struct of an array member that this steps into, or null.
llvm::StructType* owner_of_array(const llvm::GEPOperator& step) {
  for (auto index = llvm::gep_type_begin(step);
       index != llvm::gep_type_end(step); ++index) {
    if (index.isStruct() && index.getIndexedType()->isArrayTy()) {
      return index.getStructType();
    }
  }
  return nullptr;
}

/// Where the address comes from such a member, what all of an array of its
/// structs are aligned to.
llvm::Align limit_for(const llvm::Value* address,
                      const llvm::DataLayout& layout, llvm::Align limit) {
  llvm::SmallVector<const llvm::Value*> pending = {address};
  llvm::SmallPtrSet<const llvm::Value*, 8> seen;
  while (!pending.empty()) {
    const llvm::Value* value = pending.pop_back_val();
    if (!seen.insert(value).second) {
      continue;
    }
    if (const auto* step = llvm::dyn_cast<llvm::GEPOperator>(value)) {
      if (llvm::StructType* owner = owner_of_array(*step)) {
        limit = llvm::commonAlignment(limit, layout.getTypeAllocSize(owner));
        if (step->getNumIndices() == 2 &&
            step->getSourceElementType() == owner) {
          const auto* member =
              llvm::cast<llvm::ConstantInt>(step->getOperand(2));
          limit = llvm::commonAlignment(
              limit, layout.getStructLayout(owner)->getElementOffset(
                         member->getZExtValue()));
        }
      }
      pending.push_back(step->getPointerOperand());
    } else if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(value)) {
      pending.append(phi->value_op_begin(), phi->value_op_end());
    } else if (const auto* choice = llvm::dyn_cast<llvm::SelectInst>(value)) {
      pending.append({choice->getTrueValue(), choice->getFalseValue()});
    }
  }
  return limit;
}

const NamedPass member_casts_pass("align-member-casts", align_member_casts);

}  // namespace

void align_member_casts(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& access : llvm::instructions(function)) {
      const llvm::Value* address = llvm::getLoadStorePointerOperand(&access);
      if (address != nullptr && !access.isAtomic()) {
        llvm::setLoadStoreAlignment(
            &access, limit_for(address, module.getDataLayout(),
                               llvm::getLoadStoreAlignment(&access)));
      }
    }
  }
}

}  // namespace metalloid::compiler::cuda
