// Lets the host place each threadgroup variable, far from all the others, so
// that an address tells which one was meant.
//
//   @tile = addrspace(3) global [8 x float], !msl.variable !{"tile", 4, false}
//   store float 0.0, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
//   =>
//   @__check_variables = {rows: [{"tile", 32, 4, plain, null}], count: 1}
//   %tile = call ptr @__check_variable(ptr @__check_variables.rows)
//   store float 0.0, ptr %tile

#include <llvm/IR/ReplaceConstant.h>

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

llvm::Constant* row_of(llvm::GlobalVariable& variable) {
  llvm::Module& module = *variable.getParent();
  const llvm::MDNode& facts = *variable.getMetadata(variable_metadata);
  const auto number = [&](unsigned index) {
    return llvm::mdconst::extract<llvm::ConstantInt>(facts.getOperand(index))
        ->getZExtValue();
  };
  return variable_row(
      module, llvm::cast<llvm::MDString>(facts.getOperand(0))->getString(),
      module.getDataLayout().getTypeAllocSize(variable.getValueType()),
      std::max<uint64_t>(number(1), 1),
      number(2) != 0 ? __rt::Form::users_struct : __rt::Form::plain);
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
  llvm::GlobalVariable* rows = define_table(
      module, __rt::variables_symbol,
      llvm::to_vector(llvm::map_range(
          variables,
          [](llvm::GlobalVariable* each) { return row_of(*each); })));
  llvm::BasicBlock& start = module.getFunction(kernel_symbol)->getEntryBlock();
  for (const auto [index, variable] : llvm::enumerate(variables)) {
    llvm::convertUsersOfConstantsToInstructions({variable});
    HookBuilder builder(&*start.getFirstNonPHIOrDbgOrAlloca());
    llvm::Value* address = builder.hook(
        "variable",
        {builder.CreateConstGEP2_64(rows->getValueType(), rows, 0, index)},
        builder.getPtrTy());
    variable->replaceAllUsesWith(
        builder.CreateAddrSpaceCast(address, variable->getType()));
    variable->eraseFromParent();
  }
}

}  // namespace metalloid::compiler::check
