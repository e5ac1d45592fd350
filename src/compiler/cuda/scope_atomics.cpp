// MSL's atomics concern one device. LLVM's are by default for the whole system,
// which is slower.
//
//   atomicrmw add ptr %count, i32 1 monotonic
//
// becomes
//
//   atomicrmw add ptr %count, i32 1 syncscope("device") monotonic
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

/// LLVM reads memory that it knows to be constant through the texture cache,
/// which has no atomic loads, and then crashes.
void forget_constancy(const llvm::LoadInst& load) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(load.getPointerOperand(), objects, nullptr, 0);
  for (const llvm::Value* each : objects) {
    auto* object = const_cast<llvm::Value*>(each);
    if (auto* buffer = llvm::dyn_cast<llvm::Argument>(object)) {
      buffer->removeAttr(llvm::Attribute::NoAlias);
    } else if (auto* table = llvm::dyn_cast<llvm::GlobalVariable>(object)) {
      table->setConstant(false);
    }
  }
}

const NamedPass scope_atomics_pass("scope-atomics", scope_atomics);

}  // namespace

void scope_atomics(llvm::Module& module) {
  const llvm::SyncScope::ID device =
      module.getContext().getOrInsertSyncScopeID("device");
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (instruction.isAtomic()) {
        llvm::setAtomicSyncScopeID(&instruction, device);
        if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
          forget_constancy(*load);
        }
      }
    }
  }
}

}  // namespace metalloid::compiler::cuda
