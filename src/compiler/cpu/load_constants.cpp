// Gives each constant that would go to a function's pool a variable of its own.
// LLVM searches the whole pool for each new one, which is slow for thousands.
//
//   fmul float %x, 3.0
//   =>
//   @0 = private constant float 3.0
//   %three = load float, ptr @0
//   fmul float %x, %three

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/cpu/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

const NamedPass load_constants_pass("load-constants", load_constants);

}  // namespace

void load_constants(llvm::Module& module) {
  llvm::DenseMap<llvm::Value*, llvm::GlobalVariable*> variables;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& user : llvm::instructions(function)) {
      for (llvm::Use& use : user.operands()) {
        if (!llvm::isa<llvm::ConstantFP, llvm::ConstantDataVector>(use) ||
            llvm::isa<llvm::PHINode>(user) ||
            !llvm::canReplaceOperandWithVariable(&user, use.getOperandNo())) {
          continue;
        }
        llvm::GlobalVariable*& variable = variables[use];
        if (variable == nullptr) {
          variable = new llvm::GlobalVariable(module, use->getType(),
                                              /*isConstant=*/true,
                                              llvm::GlobalValue::PrivateLinkage,
                                              llvm::cast<llvm::Constant>(use));
        }
        use = llvm::IRBuilder<>(&user).CreateLoad(use->getType(), variable);
      }
    }
  }
}

}  // namespace metalloid::compiler::cpu
