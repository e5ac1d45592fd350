// Lets the functions on the slow paths of vector code keep every register, so
// that the usual paths spill nothing for them.
//
//   call void @__cpu_move_fields(...)
//   =>
//   call preserve_allcc void @__cpu_move_fields(...)

#include <llvm/Target/TargetMachine.h>

#include "compiler/cpu/emit.h"
#include "compiler/cpu/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

const NamedPass keep_registers_pass("keep-registers", [](llvm::Module& module) {
  keep_registers(module, *machine_for("x86_64-linux-gnu"));
});

}  // namespace

void keep_registers(llvm::Module& module, const llvm::TargetMachine& machine) {
  for (llvm::Function& function : module) {
    const llvm::StringRef name = function.getName();
    if (name != "__cpu_move_fields" && name != "__cpu_lane_fault" &&
        function.getCallingConv() != llvm::CallingConv::PreserveAll) {
      continue;
    }
    function.setCallingConv(llvm::CallingConv::PreserveAll);
    for (llvm::CallInst* call : calls_of(module, name)) {
      call->setCallingConv(llvm::CallingConv::PreserveAll);
      call->setTailCallKind(llvm::CallInst::TCK_NoTail);
    }
    // Or it might clear the upper halves of what it has just restored.
    if (machine.getTargetTriple().isX86()) {
      function.addFnAttr(
          "target-features",
          machine.getTargetFeatureString().str() + ",-vzeroupper");
    }
  }
}

}  // namespace metalloid::compiler::cpu
