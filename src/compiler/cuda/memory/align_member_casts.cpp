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

/// What an access that is wider than the elements of a struct's array may take
/// that array to be aligned to.
llvm::Align limit_within(const llvm::GEPOperator& step, const llvm::Type& type,
                         const llvm::DataLayout& layout, llvm::Align limit) {
  for (auto index = llvm::gep_type_begin(step);
       index != llvm::gep_type_end(step); ++index) {
    llvm::Type* member = index.getIndexedType();
    if (!index.isStruct() || !member->isArrayTy() ||
        layout.getABITypeAlign(member) >= limit) {
      continue;
    }
    const llvm::StructLayout& owner =
        *layout.getStructLayout(index.getStructType());
    const uint64_t offset = owner.getElementOffset(
        llvm::cast<llvm::ConstantInt>(index.getOperand())->getZExtValue());
    // IR does not show `alignas`, which a struct that is read as vectors has.
    limit = type.isVectorTy()
                ? llvm::commonAlignment(limit, owner.getSizeInBytes())
                : std::min(limit, owner.getAlignment());
    limit = llvm::commonAlignment(limit, offset);
  }
  return limit;
}

llvm::Align limit_for(const llvm::Instruction& access) {
  llvm::Align limit = llvm::getLoadStoreAlignment(&access);
  llvm::SmallVector<const llvm::Value*> pending = {
      llvm::getLoadStorePointerOperand(&access)};
  llvm::SmallPtrSet<const llvm::Value*, 8> seen;
  // A long chain of steps would make this quadratic.
  while (!pending.empty() && seen.size() < 256) {
    const llvm::Value* value = pending.pop_back_val();
    if (!seen.insert(value).second) {
      continue;
    }
    if (const auto* step = llvm::dyn_cast<llvm::GEPOperator>(value)) {
      limit = limit_within(*step, *llvm::getLoadStoreType(&access),
                           access.getDataLayout(), limit);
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
      if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(access) &&
          !access.isAtomic()) {
        llvm::setLoadStoreAlignment(&access, limit_for(access));
      }
    }
  }
}

}  // namespace metalloid::compiler::cuda
