// Prints by the target's own means. CUDA's takes the values in a buffer, and
// has only the standard output.
//
//   call @__msl_print(i32 2, ptr @format, i64 %n)
//   =>
//   call @dprintf(i32 2, ptr @format, i64 %n)
//   or
//   store i64 %n, ptr %values
//   call @vprintf(ptr @format, ptr %values)

#include <llvm/IR/IRBuilder.h>

#include "compiler/passes/debug/debug.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::debug {
namespace {

const NamedPass vprintf_pass("print-with-vprintf", print_with_vprintf);

}  // namespace

void print_with_dprintf(llvm::Module& module) {
  if (llvm::Function* print = module.getFunction(print_operation)) {
    print->setName("dprintf");
  }
}

void print_with_vprintf(llvm::Module& module) {
  for (llvm::CallInst* call : calls_of(module, print_operation)) {
    llvm::IRBuilder<> builder(call);
    llvm::Type* word = builder.getInt64Ty();
    llvm::Value* values =
        builder.CreateAlloca(llvm::ArrayType::get(word, call->arg_size() - 1));
    for (unsigned index = 2; index < call->arg_size(); ++index) {
      builder.CreateStore(call->getArgOperand(index),
                          builder.CreateConstGEP1_64(word, values, index - 2));
    }
    builder.CreateCall(
        module.getOrInsertFunction("vprintf", builder.getInt32Ty(),
                                   builder.getPtrTy(), builder.getPtrTy()),
        {call->getArgOperand(1), values});
    call->eraseFromParent();
  }
}

}  // namespace metalloid::compiler::debug
