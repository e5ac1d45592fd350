// Makes everything private to the module, pads the vectors in constants, and
// aligns threadgroup arrays, which kernels read through vector pointers.
//
//   @tile = addrspace(3) global [64 x float] zeroinitializer, align 4
//
// becomes
//
//   @tile = internal addrspace(3) global [64 x float] undef, align 16
#include <llvm/IR/Constants.h>

#include "compiler/cuda/passes.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

constexpr uint64_t vector_bytes = 16;

/// LLVM writes a vector of three into PTX without its padding, which shifts all
/// that follows. One of four has the same size and alignment.
llvm::Constant* with_whole_vectors(llvm::Constant* value) {
  llvm::Type* type = value->getType();
  if ((!type->isAggregateType() && !type->isVectorTy()) ||
      llvm::isa<llvm::ConstantDataArray>(value)) {
    return value;
  }
  llvm::SmallVector<llvm::Constant*> parts;
  while (llvm::Constant* part = value->getAggregateElement(parts.size())) {
    parts.push_back(with_whole_vectors(part));
  }
  if (parts.empty()) {
    return value;
  }
  llvm::Type* first = parts[0]->getType();
  if (type->isVectorTy()) {
    parts.resize(llvm::bit_ceil(parts.size()),
                 llvm::Constant::getNullValue(first));
    return llvm::ConstantVector::get(parts);
  }
  if (type->isArrayTy()) {
    return llvm::ConstantArray::get(llvm::ArrayType::get(first, parts.size()),
                                    parts);
  }
  return llvm::ConstantStruct::getAnon(
      parts, llvm::cast<llvm::StructType>(type)->isPacked());
}

const NamedPass prepare_globals_pass("prepare-globals", prepare_globals);

}  // namespace

void prepare_globals(llvm::Module& module) {
  for (llvm::GlobalObject& object : module.global_objects()) {
    if (!object.isDeclaration() && !object.getName().starts_with("llvm.") &&
        object.getName() != kernel_symbol) {
      object.setLinkage(llvm::GlobalValue::InternalLinkage);
      object.setComdat(nullptr);
      object.setSection("");
    }
  }
  const llvm::DataLayout& layout = module.getDataLayout();
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (variable.getAddressSpace() != threadgroup_space) {
      if (variable.hasInitializer() &&
          !variable.getInitializer()->isNullValue()) {
        variable.replaceInitializer(
            with_whole_vectors(variable.getInitializer()));
      }
      continue;
    }
    llvm::Type* type = variable.getValueType();
    variable.setInitializer(llvm::UndefValue::get(type));
    if (layout.getTypeAllocSize(type) >= vector_bytes) {
      variable.setAlignment(std::max(layout.getPreferredAlign(&variable),
                                     llvm::Align(vector_bytes)));
    }
  }
}

}  // namespace metalloid::compiler::cuda
