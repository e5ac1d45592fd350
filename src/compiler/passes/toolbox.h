#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace llvm {
class TargetMachine;
}  // namespace llvm

/// What the passes of every target share.
namespace metalloid::compiler {

/// Runs LLVM's own passes, named as for `opt -passes=`.
void run_llvm_passes(llvm::Module& module, llvm::StringRef pipeline,
                     llvm::TargetMachine* machine = nullptr);

/// The calls of the function with this name, in no particular order.
llvm::SmallVector<llvm::CallInst*> calls_of(llvm::Module& module,
                                            llvm::StringRef name);

/// Declares it if need be, as convergent and as not unwinding.
llvm::FunctionCallee declare_operation(llvm::Module& module,
                                       llvm::StringRef name, llvm::Type* result,
                                       llvm::ArrayRef<llvm::Type*> parameters);

/// Defines the functions that the module declares and that prelude/<name>.cpp
/// has, for a name such as "cuda/math". They keep their linkage.
void link_runtime(llvm::Module& module, llvm::StringRef name);

/// A file in the folder of the compiler program.
std::string resource_path(llvm::StringRef name);

/// A named pass can be run alone, on text, by `metalloid-compiler --pass NAME`.
/// Define one beside the pass, at namespace scope.
struct NamedPass {
  using Run = void (*)(llvm::Module&);

  NamedPass(llvm::StringRef name, Run run);

  /// Null if there is none.
  static Run find(llvm::StringRef name);
};

}  // namespace metalloid::compiler
