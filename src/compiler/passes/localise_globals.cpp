#include "compiler/passes/localise_globals.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/passes/kernel.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"
#include "metalloid/error.h"

namespace metalloid::compiler {
namespace {

const NamedPass constructors_pass("call-constructors", call_constructors);
const NamedPass localise_pass("localise-globals", localise_globals);

/// `what` completes "it ...".
void require_in_kernel(const llvm::Value& value, const llvm::Function& kernel,
                       const char* what) {
  for (const llvm::User* user : value.users()) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
    if (llvm::isa<llvm::GlobalValue>(user)) {
      throw CompileError(
          "[compile] The constant '" + llvm::demangle(user->getName()) +
          "' holds the address of what each thread or group has for itself. "
          "Take the address inside a function.");
    }
    if (instruction == nullptr) {
      require_in_kernel(*user, kernel, what);
    } else if (instruction->getFunction() != &kernel) {
      throw CompileError(
          "[compile] '" + llvm::demangle(instruction->getFunction()->getName()) +
          "' is recursive, or is called through a pointer that is not "
          "constant, so it cannot " +
          what + ". Write it as a loop, or call it by name.");
    }
  }
}

}  // namespace

void call_constructors(llvm::Module& module) {
  llvm::GlobalVariable* list = module.getNamedGlobal("llvm.global_ctors");
  if (list == nullptr) {
    return;
  }
  llvm::Function& kernel = *module.getFunction(kernel_symbol);
  llvm::IRBuilder<> builder(&kernel.getEntryBlock().front());
  if (llvm::DISubprogram* scope = kernel.getSubprogram()) {
    builder.SetCurrentDebugLocation(
        llvm::DILocation::get(module.getContext(), 0, 0, scope));
  }
  for (const llvm::Use& row : list->getInitializer()->operands()) {
    builder.CreateCall(
        llvm::cast<llvm::Function>(llvm::cast<llvm::User>(row)->getOperand(1)));
  }
  list->eraseFromParent();
}

void localise_globals(llvm::Module& module) {
  llvm::Function& kernel = *module.getFunction(kernel_symbol);
  for (const llvm::Function& function : module) {
    if (is_thread_operation(function.getName())) {
      require_in_kernel(function, kernel, "use barriers or SIMD operations");
    }
  }
  for (llvm::GlobalVariable& global : llvm::make_early_inc_range(module.globals())) {
    if (global.isConstant() || global.getName().starts_with("llvm.")) {
      continue;
    }
    global.removeDeadConstantUsers();
    if (global.getAddressSpace() == threadgroup_space) {
      require_in_kernel(global, kernel, "name a threadgroup variable");
      continue;
    }
    require_in_kernel(global, kernel,
                      "use SIMD operations, or a constant whose value is not a "
                      "constant expression");
    llvm::convertUsersOfConstantsToInstructions({&global});
    llvm::IRBuilder<> builder(&kernel.getEntryBlock().front());
    llvm::AllocaInst* local = builder.CreateAlloca(global.getValueType());
    local->setAlignment(std::max(local->getAlign(), global.getAlign().valueOrOne()));
    if (global.getInitializer()->isNullValue()) {
      builder.CreateMemSet(local, builder.getInt8(0),
                           module.getDataLayout().getTypeAllocSize(global.getValueType()),
                           local->getAlign());
    } else {
      builder.CreateStore(global.getInitializer(), local);
    }
    global.replaceAllUsesWith(local);
    global.eraseFromParent();
  }
}

}  // namespace metalloid::compiler
