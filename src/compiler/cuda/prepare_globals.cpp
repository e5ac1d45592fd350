// Makes everything private to the module, and aligns threadgroup arrays, which
// kernels read through vector pointers.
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
