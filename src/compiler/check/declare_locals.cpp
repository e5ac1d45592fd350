// Turns the marks that mark_source() puts on locals into calls. These keep the
// locals in memory until check_accesses() has seen them: promoted to registers,
// a read of nothing or an overrun would vanish.
//
//   call void @llvm.var.annotation(ptr %sum, "local:sum", {4, 4, plain, 1})
//   call void @llvm.var.annotation(ptr %own, "local:own", {16, 4, plain, 0})
//   =>
//   call void @__check_declare(ptr %sum, ptr @__check_local)
//   call void @__check_keep(ptr %own)

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/check/hooks.h"
#include "compiler/check/mark_source.h"
#include "compiler/check/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

void declare(llvm::IntrinsicInst& annotation) {
  llvm::StringRef name;
  if (!llvm::getConstantStringInfo(annotation.getArgOperand(1), name) ||
      !name.consume_front(local_mark)) {
    return;
  }
  const llvm::Constant* arguments =
      llvm::cast<llvm::GlobalVariable>(
          annotation.getArgOperand(4)->stripPointerCasts())
          ->getInitializer();
  const auto number = [&](unsigned index) {
    return arguments->getAggregateElement(index)
        ->getUniqueInteger()
        .getZExtValue();
  };
  HookBuilder builder(&annotation);
  llvm::Value* address = annotation.getArgOperand(0);
  if (number(3) == 0 || number(0) == 0) {
    builder.hook("keep", {address});
  } else {
    llvm::Module& module = *annotation.getModule();
    llvm::Constant* row = variable_row(module, name, number(0), number(1),
                                       static_cast<__rt::Form>(number(2)));
    builder.hook("declare", {address, new llvm::GlobalVariable(
                                          module, row->getType(), true,
                                          llvm::GlobalValue::InternalLinkage,
                                          row, hook_prefix + "local")});
  }
  annotation.eraseFromParent();
}

const NamedPass declare_locals_pass("declare-locals", declare_locals);

}  // namespace

void declare_locals(llvm::Module& module) {
  for (llvm::Instruction* instruction : instructions_of(module)) {
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(instruction);
    if (call != nullptr &&
        call->getIntrinsicID() == llvm::Intrinsic::var_annotation) {
      declare(*call);
    }
  }
}

}  // namespace metalloid::compiler::check
