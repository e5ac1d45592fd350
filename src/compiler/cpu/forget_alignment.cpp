// Kernels cast pointers to vectors that are less aligned than their type says,
// and x86 has moves that fault on those. So no access promises any alignment,
// and LLVM later works out what it can prove. Atomics need theirs.
//
//   load <4 x float>, ptr %p, align 16
//   =>
//   load <4 x float>, ptr %p, align 1

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include "compiler/cpu/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

void forget(llvm::Instruction& instruction) {
  if (instruction.isAtomic()) {
    return;
  }
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    load->setAlignment(llvm::Align(1));
    load->setMetadata(llvm::LLVMContext::MD_align, nullptr);
  } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    store->setAlignment(llvm::Align(1));
  } else if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
    call->removeRetAttr(llvm::Attribute::Alignment);
    for (unsigned index = 0; index < call->arg_size(); ++index) {
      // There, it is the alignment of the copy.
      if (!call->isByValArgument(index)) {
        call->removeParamAttr(index, llvm::Attribute::Alignment);
      }
    }
  }
}

const NamedPass forget_alignment_pass("forget-alignment", forget_alignment);

}  // namespace

void forget_alignment(llvm::Module& module) {
  for (llvm::Function& function : module) {
    function.removeRetAttr(llvm::Attribute::Alignment);
    for (llvm::Argument& parameter : function.args()) {
      if (!parameter.hasByValAttr()) {
        parameter.removeAttr(llvm::Attribute::Alignment);
      }
    }
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      forget(instruction);
    }
  }
}

}  // namespace metalloid::compiler::cpu
