// MSL's atomics concern one device. LLVM's are by default for the whole system,
// which is slower.
//
//   atomicrmw add ptr %count, i32 1 monotonic
//
// becomes
//
//   atomicrmw add ptr %count, i32 1 syncscope("device") monotonic
#include <llvm/IR/InstIterator.h>

#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

const NamedPass scope_atomics_pass("scope-atomics", scope_atomics);

}  // namespace

void scope_atomics(llvm::Module& module) {
  const llvm::SyncScope::ID device =
      module.getContext().getOrInsertSyncScopeID("device");
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (instruction.isAtomic()) {
        llvm::setAtomicSyncScopeID(&instruction, device);
      }
    }
  }
}

}  // namespace metalloid::compiler::cuda
