#include "compiler/cpu/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {

void optimize(llvm::Module& module, llvm::TargetMachine& machine) {
  run_llvm_passes(module, "default<O2>", &machine);
}

}  // namespace metalloid::compiler::cpu
