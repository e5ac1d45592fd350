#include "compiler/cuda/runtime.h"

#include <llvm/IR/Constants.h>

#include <array>
#include <bit>

#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

/// Gives the functions that this has defined.
llvm::SmallVector<llvm::Function*> link_privately(llvm::Module& module,
                                                  llvm::StringRef name) {
  llvm::SmallPtrSet<llvm::Function*, 8> earlier;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) {
      earlier.insert(&function);
    }
  }
  link_runtime(module, ("cuda/" + name).str());
  llvm::SmallVector<llvm::Function*> added;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() && !earlier.contains(&function)) {
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
      function.setComdat(nullptr);
      function.removeFnAttr("target-cpu");
      function.removeFnAttr("target-features");
      function.removeFnAttr("no-builtins");
      added.push_back(&function);
    }
  }
  return added;
}

void define_facts(llvm::Module& module, const __rt::cuda::Facts& facts) {
  llvm::GlobalVariable* variable = module.getNamedGlobal("__msl_cuda_facts");
  if (variable == nullptr) {
    return;
  }
  auto* type = llvm::cast<llvm::StructType>(variable->getValueType());
  llvm::SmallVector<llvm::Constant*> fields;
  for (const uint32_t field :
       std::bit_cast<std::array<uint32_t, sizeof(facts) / 4>>(facts)) {
    fields.push_back(llvm::ConstantInt::get(type->getElementType(0), field));
  }
  variable->setInitializer(llvm::ConstantStruct::get(type, fields));
  variable->setConstant(true);
  variable->setLinkage(llvm::GlobalValue::InternalLinkage);
  // The next file that is linked declares its own.
  variable->setName("facts");
}

}  // namespace

void link_functions(llvm::Module& module, llvm::StringRef name) {
  link_privately(module, name);
}

void inline_functions(llvm::Module& module, llvm::StringRef name,
                      const __rt::cuda::Facts& facts) {
  const auto added = link_privately(module, name);
  if (added.empty()) {
    return;
  }
  define_facts(module, facts);
  for (llvm::Function* function : added) {
    function->addFnAttr(llvm::Attribute::AlwaysInline);
  }
  run_llvm_passes(module, "always-inline");
}

}  // namespace metalloid::compiler::cuda
