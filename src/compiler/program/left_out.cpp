// LLD and Clang set up every target and plugin that LLVM was built with. With
// these definitions in place of LLVM's, the unused ones are not linked.
#include <llvm/Plugins/PassPlugin.h>

#define METALLOID_LEAVE_OUT(target)                       \
  extern "C" void LLVMInitialize##target##AsmParser() {}  \
  extern "C" void LLVMInitialize##target##AsmPrinter() {} \
  extern "C" void LLVMInitialize##target##Target() {}     \
  extern "C" void LLVMInitialize##target##TargetInfo() {} \
  extern "C" void LLVMInitialize##target##TargetMC() {}

METALLOID_LEAVE_OUT(AMDGPU)
METALLOID_LEAVE_OUT(ARM)
METALLOID_LEAVE_OUT(AVR)
METALLOID_LEAVE_OUT(BPF)
METALLOID_LEAVE_OUT(Hexagon)
METALLOID_LEAVE_OUT(Lanai)
METALLOID_LEAVE_OUT(LoongArch)
METALLOID_LEAVE_OUT(M68k)
METALLOID_LEAVE_OUT(MSP430)
METALLOID_LEAVE_OUT(Mips)
METALLOID_LEAVE_OUT(PowerPC)
METALLOID_LEAVE_OUT(RISCV)
METALLOID_LEAVE_OUT(SPIRV)
METALLOID_LEAVE_OUT(Sparc)
METALLOID_LEAVE_OUT(SystemZ)
METALLOID_LEAVE_OUT(VE)
METALLOID_LEAVE_OUT(WebAssembly)
METALLOID_LEAVE_OUT(XCore)
METALLOID_LEAVE_OUT(Xtensa)

llvm::PassPluginLibraryInfo getPollyPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Polly", "", [](llvm::PassBuilder&) {}};
}
