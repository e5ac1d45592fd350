// SROA leaves the copies of a struct that nothing reads. Pointers in them would
// seem to escape, and so const buffers would count as written.
//
//   %copy = alloca %Buffers
//   store ptr %x, ptr %copy
//
// becomes nothing.
#include "compiler/passes/drop_unread_locals.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

/// The variable and its users, each after what it uses. Empty if one may read.
llvm::SmallVector<llvm::Instruction*> writers_of(llvm::AllocaInst& local) {
  llvm::SmallVector<llvm::Instruction*> found = {&local};
  for (size_t next = 0; next < found.size(); ++next) {
    for (const llvm::Use& use : found[next]->uses()) {
      auto* user = llvm::cast<llvm::Instruction>(use.getUser());
      const unsigned address = llvm::isa<llvm::StoreInst>(user) ? 1 : 0;
      if (!llvm::isa<llvm::StoreInst, llvm::GetElementPtrInst,
                     llvm::MemIntrinsic, llvm::LifetimeIntrinsic>(user) ||
          use.getOperandNo() != address || user->isVolatile()) {
        return {};
      }
      found.push_back(user);
    }
  }
  return found;
}

const NamedPass unread_pass("drop-unread-locals", drop_unread_locals);

}  // namespace

void drop_unread_locals(llvm::Module& module) {
  llvm::SetVector<llvm::AllocaInst*> pending;
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) {
      continue;
    }
    for (llvm::Instruction& instruction : function.getEntryBlock()) {
      if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
        pending.insert(local);
      }
    }
  }
  while (!pending.empty()) {
    const auto writers = writers_of(*pending.pop_back_val());
    for (llvm::Instruction* writer : llvm::reverse(writers)) {
      // What it copied from may now be unread too.
      if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(writer)) {
        if (auto* source = llvm::dyn_cast<llvm::AllocaInst>(
                llvm::getUnderlyingObject(copy->getRawSource()));
            source != nullptr && source != writers.front()) {
          pending.insert(source);
        }
      }
      writer->eraseFromParent();
    }
  }
}

}  // namespace metalloid::compiler
