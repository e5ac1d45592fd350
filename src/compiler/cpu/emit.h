#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <cstdint>
#include <memory>
#include <string>

/// From IR to a shared library for a CPU.
namespace metalloid::compiler::cpu {

/// An empty triple stands for this processor, with all its features. One that
/// is not for x86-64 or arm64, on Linux or macOS, is an ArgumentError. So is
/// a `processor` that LLVM lacks, or whose code this one could not run.
std::unique_ptr<llvm::TargetMachine> machine_for(
    const std::string& triple, const std::string& processor = "",
    llvm::CodeGenOptLevel level = llvm::CodeGenOptLevel::Default);

/// Makes the module one for this machine, in which only `exports` can be seen
/// from outside, and every function probes its stack. Link all run-time bitcode
/// first.
void retarget(llvm::Module& module, const llvm::TargetMachine& machine,
              llvm::ArrayRef<llvm::StringRef> exports);

struct Library {
  std::string bytes;

  /// The sum of its functions' frames.
  uint64_t stack_bytes = 0;
};

/// Generates code, with any debug information that the module has, and links
/// it. The result needs only the C and math libraries of the process.
Library emit_library(llvm::Module& module, llvm::TargetMachine& machine);

/// Throws CompileError if a thread of this kernel needs too large a stack.
void check_stack(const std::string& kernel, uint64_t bytes,
                 uint64_t max_bytes = uint64_t{512} << 10);

}  // namespace metalloid::compiler::cpu
