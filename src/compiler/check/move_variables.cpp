// Lets the host place each threadgroup variable, far from all the others, so
// that an address tells which one was meant.
//
//   @tile = addrspace(3) global [8 x float], !msl.variable !{"tile", 4, false}
//   store float 0.0, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
//   =>
//   %tile = call ptr @__check_start(i32 1)
//   store float 0.0, ptr %tile

#include <llvm/IR/ReplaceConstant.h>

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/check/variables.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

/// Two instances of a template may have variables that are much alike, so each
/// gets a row of its own.
__rt::Row add_row(llvm::GlobalVariable& variable,
                  const std::vector<VariableFacts>& declared) {
  llvm::Module& module = *variable.getParent();
  const llvm::MDNode& node = *variable.getMetadata(variable_metadata);
  VariableFacts facts = {
      .name = llvm::cast<llvm::MDString>(node.getOperand(0))->getString().str(),
      .role = __rt::Role::threadgroup,
      .size = module.getDataLayout().getTypeAllocSize(variable.getValueType()),
      .element_size = std::max<uint64_t>(
          llvm::mdconst::extract<llvm::ConstantInt>(node.getOperand(1))
              ->getZExtValue(),
          1)};
  for (const VariableFacts& each : declared) {
    if (each.role == facts.role && each.name == facts.name &&
        each.element_size == facts.element_size) {
      facts.value_bits = each.value_bits;
    }
  }
  return add_variable(module, facts);
}

const NamedPass move_variables_pass("move-variables", move_variables);

}  // namespace

void move_variables(llvm::Module& module) {
  llvm::SmallVector<llvm::GlobalVariable*> variables;
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (variable.getAddressSpace() == threadgroup_space) {
      variables.push_back(&variable);
    }
  }
  const std::vector<VariableFacts> declared = all_variables(module);
  llvm::BasicBlock& start = module.getFunction(kernel_symbol)->getEntryBlock();
  for (llvm::GlobalVariable* variable : variables) {
    llvm::convertUsersOfConstantsToInstructions({variable});
    HookBuilder builder(&*start.getFirstNonPHIOrDbgOrAlloca());
    llvm::Value* address =
        builder.hook("start", {builder.getInt32(add_row(*variable, declared))},
                     builder.getPtrTy());
    variable->replaceAllUsesWith(
        builder.CreateAddrSpaceCast(address, variable->getType()));
    variable->eraseFromParent();
  }
}

}  // namespace metalloid::compiler::check
