// For each variable, LLVM's own pass visits all the blocks that follow it. In a
// function of many blocks, those that are only loaded and stored whole are
// first promoted in a way that visits just the blocks in which they are live.
//
//   %x = alloca float; store float %a, ptr %x; ...; %b = load float, ptr %x
//   =>
//   %b = phi float [%a, ...], ...
#include "compiler/passes/promote_locals.h"

#include <llvm/Transforms/Utils/PromoteMemToReg.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include "compiler/passes/guards/guards.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

constexpr size_t many_blocks = 500;

void promote(llvm::AllocaInst& local) {
  llvm::SmallVector<llvm::Instruction*> accesses;
  for (llvm::User* user : local.users()) {
    if (!llvm::isa<llvm::LoadInst, llvm::StoreInst>(user)) {
      return;
    }
    accesses.push_back(llvm::cast<llvm::Instruction>(user));
  }
  // LLVM is quick for a variable that one block has to itself.
  if (llvm::all_of(accesses, [&](const llvm::Instruction* access) {
        return access->getParent() == accesses.front()->getParent();
      })) {
    return;
  }
  llvm::SSAUpdater updater;
  llvm::LoadAndStorePromoter(accesses, updater).run(accesses);
  local.eraseFromParent();
}

const NamedPass promote_pass("promote-locals", promote_locals);

}  // namespace

void promote_locals(llvm::Module& module) {
  report_constant_overruns(module);
  for (llvm::Function& function : module) {
    if (function.size() < many_blocks) {
      continue;
    }
    llvm::SmallVector<llvm::AllocaInst*> locals;
    for (llvm::Instruction& instruction : function.getEntryBlock()) {
      auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
      if (local != nullptr && llvm::isAllocaPromotable(local)) {
        locals.push_back(local);
      }
    }
    for (llvm::AllocaInst* local : locals) {
      promote(*local);
    }
  }
  run_llvm_passes(module, "function(sroa)");
}

}  // namespace metalloid::compiler
