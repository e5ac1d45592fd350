// Inlines the operations, and those math functions that do not make the kernel
// much longer. A loop with a call in it is not vectorised.
//
//   %y = call float @__msl_exp(float %x)
//   =>
//   its body, unless its copies would come to thousands of instructions

#include "compiler/cpu/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

constexpr size_t call_instructions = 8;
constexpr size_t max_copied_instructions = 1500;

bool is_worth_inlining(const llvm::Function& function) {
  const size_t size = function.getInstructionCount();
  return function.getName().starts_with("__cpu_") ||
         size <= call_instructions ||
         size * function.getNumUses() <= max_copied_instructions;
}

const NamedPass inline_runtime_pass("inline-runtime", inline_runtime);

}  // namespace

void inline_runtime(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.hasLocalLinkage() &&
        !function.hasFnAttribute(llvm::Attribute::NoInline) &&
        is_worth_inlining(function)) {
      function.addFnAttr(llvm::Attribute::AlwaysInline);
    }
  }
  run_llvm_passes(module, "always-inline,globaldce");
}

}  // namespace metalloid::compiler::cpu
