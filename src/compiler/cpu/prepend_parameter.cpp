#include "compiler/cpu/passes.h"
#include "compiler/passes/kernel.h"

namespace metalloid::compiler::cpu {

llvm::Argument* prepend_parameter(llvm::Module& module, llvm::StringRef name) {
  llvm::Function* old = module.getFunction(kernel_symbol);
  llvm::LLVMContext& context = module.getContext();
  llvm::SmallVector<llvm::Type*> types = {llvm::PointerType::get(context, 0)};
  llvm::append_range(types, old->getFunctionType()->params());
  llvm::Function* kernel = llvm::Function::Create(
      llvm::FunctionType::get(old->getReturnType(), types, false),
      old->getLinkage(), "", module);
  kernel->takeName(old);
  kernel->addFnAttrs({context, old->getAttributes().getFnAttrs()});
  kernel->copyMetadata(old, 0);
  kernel->splice(kernel->end(), old);
  for (llvm::Argument& parameter : old->args()) {
    llvm::Argument* moved = kernel->getArg(parameter.getArgNo() + 1);
    moved->takeName(&parameter);
    parameter.replaceAllUsesWith(moved);
  }
  old->eraseFromParent();
  kernel->getArg(0)->setName(name);
  return kernel->getArg(0);
}

}  // namespace metalloid::compiler::cpu
