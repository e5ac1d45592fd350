#include "compiler/passes/drop_assumptions.h"

#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

const NamedPass drop_pass("drop-assumptions", drop_assumptions);

/// A reference may be to memory that is never touched, and a method that is
/// qualified by a space only looks as if `this` were restricted.
template <class Callable>
void drop_pointer_attributes(Callable& callable) {
  llvm::AttributeMask mask;
  for (const auto kind :
       {llvm::Attribute::NoAlias, llvm::Attribute::NonNull,
        llvm::Attribute::Dereferenceable,
        llvm::Attribute::DereferenceableOrNull, llvm::Attribute::NoUndef}) {
    mask.addAttribute(kind);
  }
  callable.removeRetAttrs(mask);
  callable.removeRetAttr(llvm::Attribute::Alignment);
  for (unsigned index = 0; index < callable.arg_size(); ++index) {
    callable.removeParamAttrs(index, mask);
    if (callable.getParamByValType(index) == nullptr) {
      callable.removeParamAttr(index, llvm::Attribute::Alignment);
    }
  }
}

void drop_from(llvm::Instruction& instruction) {
  if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
    const llvm::Intrinsic::ID intrinsic = call->getIntrinsicID();
    if (intrinsic == llvm::Intrinsic::ptr_annotation) {
      call->replaceAllUsesWith(call->getArgOperand(0));
    }
    if (llvm::is_contained(
            {llvm::Intrinsic::var_annotation, llvm::Intrinsic::ptr_annotation,
             llvm::Intrinsic::invariant_start},
            intrinsic)) {
      call->eraseFromParent();
    } else if (intrinsic == llvm::Intrinsic::not_intrinsic) {
      drop_pointer_attributes(*call);
      call->removeFnAttr(llvm::Attribute::NoBuiltin);
      call->removeFnAttr("no-builtins");
    }
  } else if (llvm::isa<llvm::OverflowingBinaryOperator>(instruction)) {
    instruction.dropPoisonGeneratingFlags();
  } else if (llvm::isa<llvm::LoadInst>(instruction)) {
    // A bool in a buffer is any byte that the host put there.
    instruction.dropUnknownNonDebugMetadata();
  }
}

}  // namespace

void drop_assumptions(llvm::Module& module) {
  for (const char* name :
       {"llvm.global.annotations", "llvm.used", "llvm.compiler.used"}) {
    if (llvm::GlobalVariable* list = module.getNamedGlobal(name)) {
      list->eraseFromParent();
    }
  }
  for (llvm::Function& function : module) {
    for (const char* name : {"target-cpu", "target-features", "no-builtins"}) {
      function.removeFnAttr(name);
    }
    if (!function.isIntrinsic()) {
      drop_pointer_attributes(function);
    }
    for (llvm::Instruction& instruction :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      drop_from(instruction);
    }
  }
  for (llvm::GlobalObject& global : module.global_objects()) {
    if (!global.isDeclaration() && global.getName() != kernel_symbol &&
        !global.getName().starts_with("llvm.")) {
      global.setComdat(nullptr);
      global.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  }
}

}  // namespace metalloid::compiler
