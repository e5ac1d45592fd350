#include "compiler/passes/callers.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace metalloid::compiler {

FunctionSet transitive_users(llvm::Module& module,
                             llvm::ArrayRef<llvm::GlobalValue*> used) {
  FunctionSet users;
  llvm::SmallVector<llvm::Value*> pending(used.begin(), used.end());
  llvm::erase(pending, nullptr);
  const auto add = [&](llvm::Function* function) {
    if (users.insert(function).second) {
      pending.push_back(function);
    }
  };
  llvm::DenseSet<const llvm::User*> constants;
  bool has_escaped = false;
  while (!pending.empty()) {
    llvm::Value* value = pending.pop_back_val();
    for (llvm::User* user : value->users()) {
      if (auto* instruction = llvm::dyn_cast<llvm::Instruction>(user)) {
        add(instruction->getFunction());
      } else if (constants.insert(user).second) {
        pending.push_back(user);
      }
    }
    const auto* function = llvm::dyn_cast<llvm::Function>(value);
    if (has_escaped || function == nullptr || !function->hasAddressTaken()) {
      continue;
    }
    // Null stands for whatever is called through a pointer.
    has_escaped = true;
    users.insert(nullptr);
    for (llvm::Function& caller : module) {
      if (llvm::any_of(llvm::instructions(caller), [](const auto& each) {
            const auto* call = llvm::dyn_cast<llvm::CallInst>(&each);
            return call != nullptr && call->isIndirectCall();
          })) {
        add(&caller);
      }
    }
  }
  return users;
}

bool may_call(const llvm::Instruction& instruction,
              const FunctionSet& functions) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && functions.contains(call->getCalledFunction());
}

}  // namespace metalloid::compiler
