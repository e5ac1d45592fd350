// Keeps the user's locals in memory, where a debugger can read them at
// every line. Pointers and parameters still go into registers, since later
// passes must see where those come from.
//
//   %sum = alloca float, #dbg_declare(!sum)
//   =>
//   call void @llvm.fake.use(ptr %sum)

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/passes/debug/debug.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::debug {
namespace {

constexpr llvm::StringLiteral debugging_flag = "msl.debugging";

bool holds_pointers(const llvm::Type* type) {
  return type->isPointerTy() || llvm::any_of(type->subtypes(), holds_pointers);
}

/// gdb cannot read the address spaces in a mangled name, and passes over a call
/// that has no line, as that of the kernel's body has not.
void name_for_gdb(llvm::Function& function) {
  llvm::DISubprogram* scope = function.getSubprogram();
  if (scope == nullptr) {
    return;
  }
  scope->replaceLinkageName(nullptr);
  for (llvm::Instruction& each : llvm::instructions(function)) {
    if (function.getName() == kernel_symbol && each.getDebugLoc()) {
      each.setDebugLoc(llvm::DILocation::get(function.getContext(),
                                             scope->getLine(), 0, scope));
    }
  }
}

const NamedPass keep_variables_pass("keep-variables", keep_variables);

}  // namespace

void set_debugging(llvm::Module& module, msl::Debugging debugging) {
  if (debugging != msl::Debugging::none) {
    module.addModuleFlag(llvm::Module::Max, debugging_flag,
                         static_cast<uint32_t>(debugging));
  }
}

msl::Debugging debugging_of(const llvm::Module& module) {
  const auto* flag = llvm::mdconst::extract_or_null<llvm::ConstantInt>(
      module.getModuleFlag(debugging_flag));
  return flag != nullptr ? static_cast<msl::Debugging>(flag->getZExtValue())
                         : msl::Debugging::none;
}

void drop_unwanted_lines(llvm::Module& module) {
  if (debugging_of(module) == msl::Debugging::none) {
    llvm::StripDebugInfo(module);
  }
}

void keep_variables(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration() ||
        function.hasFnAttribute(library_attribute)) {
      continue;
    }
    name_for_gdb(function);
    llvm::BasicBlock& start = function.getEntryBlock();
    llvm::IRBuilder<> builder(&start, start.getFirstNonPHIOrDbgOrAlloca());
    for (llvm::Instruction& instruction : start) {
      auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
      if (local != nullptr && !holds_pointers(local->getAllocatedType()) &&
          llvm::any_of(llvm::findDVRDeclares(local), [](const auto* record) {
            return !record->getVariable()->isParameter();
          })) {
        builder.CreateCall(llvm::Intrinsic::getOrInsertDeclaration(
                               &module, llvm::Intrinsic::fake_use),
                           local);
      }
    }
  }
}

void free_variables(llvm::Module& module) {
  for (llvm::CallInst* use : calls_of(module, "llvm.fake.use")) {
    use->eraseFromParent();
  }
}

}  // namespace metalloid::compiler::debug
