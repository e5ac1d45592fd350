#include "compiler/passes/localise_globals.h"

#include <llvm/ADT/SetVector.h>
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
      continue;
    }
    if (instruction == nullptr) {
      require_in_kernel(*user, kernel, what);
    } else if (instruction->getFunction() != &kernel) {
      throw CompileError(
          "[compile] '" +
          llvm::demangle(instruction->getFunction()->getName()) +
          "' is recursive, or is called through a pointer that is not "
          "constant, so it cannot " +
          what + ". Write it as a loop, or call it by name.");
    }
  }
}

/// The writable globals, and the constants that lead to one of them, such as
/// the initialiser of an array of pointers to threadgroup variables.
llvm::SmallVector<llvm::GlobalVariable*> unshared_globals(
    llvm::Module& module) {
  llvm::SetVector<llvm::Constant*> found;
  for (llvm::GlobalVariable& global : module.globals()) {
    if (!global.isConstant() && !global.getName().starts_with("llvm.")) {
      global.removeDeadConstantUsers();
      found.insert(&global);
    }
  }
  llvm::SmallVector<llvm::GlobalVariable*> globals;
  for (size_t next = 0; next < found.size(); ++next) {
    for (llvm::User* user : found[next]->users()) {
      if (auto* constant = llvm::dyn_cast<llvm::Constant>(user)) {
        found.insert(constant);
      }
    }
    if (auto* global = llvm::dyn_cast<llvm::GlobalVariable>(found[next])) {
      globals.push_back(global);
    }
  }
  return globals;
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
  llvm::IRBuilder<> builder(&kernel.getEntryBlock().front());
  llvm::SmallVector<llvm::Constant*> localised;
  llvm::SmallVector<llvm::AllocaInst*> locals;
  for (llvm::GlobalVariable* global : unshared_globals(module)) {
    if (global->getAddressSpace() == threadgroup_space) {
      require_in_kernel(*global, kernel, "name a threadgroup variable");
      continue;
    }
    require_in_kernel(*global, kernel,
                      "use SIMD operations, or a constant whose value is not a "
                      "constant expression");
    llvm::Type* type = global->getValueType();
    auto* local =
        new llvm::AllocaInst(type, 0, "", kernel.getEntryBlock().begin());
    local->setAlignment(
        std::max(local->getAlign(), global->getAlign().valueOrOne()));
    if (global->getInitializer()->isNullValue()) {
      builder.CreateMemSet(local, builder.getInt8(0),
                           module.getDataLayout().getTypeAllocSize(type),
                           local->getAlign());
    } else {
      builder.CreateStore(global->getInitializer(), local);
    }
    global->setInitializer(nullptr);
    localised.push_back(global);
    locals.push_back(local);
  }
  llvm::convertUsersOfConstantsToInstructions(localised);
  for (const auto [global, local] : llvm::zip(localised, locals)) {
    global->replaceAllUsesWith(local);
    llvm::cast<llvm::GlobalVariable>(global)->eraseFromParent();
  }
}

}  // namespace metalloid::compiler
