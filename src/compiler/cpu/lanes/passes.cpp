#include "compiler/cpu/lanes/passes.h"

#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {

std::vector<llvm::Instruction*> instructions_of(llvm::Module& module) {
  const auto all =
      llvm::make_pointer_range(llvm::instructions(kernel_of(module)));
  return {all.begin(), all.end()};
}

llvm::CallInst* call_pure(llvm::IRBuilderBase& builder, llvm::StringRef name,
                          llvm::Type* result,
                          llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Value* argument : arguments) {
    types.push_back(argument->getType());
  }
  llvm::FunctionCallee callee =
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          name, llvm::FunctionType::get(result, types, false));
  auto& function = *llvm::cast<llvm::Function>(callee.getCallee());
  function.setDoesNotAccessMemory();
  function.setDoesNotThrow();
  function.setWillReturn();
  function.setNotConvergent();
  return builder.CreateCall(callee, arguments);
}

llvm::Value* vector_lane(llvm::IRBuilderBase& builder, unsigned width) {
  llvm::CallInst* lane =
      call_pure(builder, lane_operation::lane, builder.getInt32Ty(), {});
  lane->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, width)});
  return lane;
}

void order_memory(llvm::IRBuilderBase& builder) {
  llvm::Type* word = builder.getInt32Ty();
  builder.CreateCall(declare_operation(*builder.GetInsertBlock()->getModule(),
                                       operation::simd_barrier,
                                       builder.getVoidTy(), {word, word}),
                     {builder.getInt32(-1), builder.getInt32(0)});
}

void replace_and_erase(llvm::Instruction& old, llvm::Value* value) {
  if (value != nullptr) {
    old.replaceAllUsesWith(value);
  }
  old.eraseFromParent();
}

}  // namespace metalloid::compiler::cpu
