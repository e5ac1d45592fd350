// Tells each operation which thread calls it. The run-time bitcode has no
// thread-local state, so the thread comes by pointer.
//
//   define void @msl.kernel(ptr %out)
//     call i64 @__msl_built_in(i32 0, i32 1)
//     call i32 @__msl_ballot(i32 %lanes, i32 1)
//     call void @__msl_fence(i32 5, i32 2)
//   =>
//   define void @msl.kernel(ptr %thread, ptr %out)
//     call i64 @__cpu_thread_position_in_grid(ptr %thread, i32 1)
//     call i32 @__cpu_ballot(ptr %thread, i32 %lanes, i32 1)
//     fence seq_cst

#include <llvm/IR/IRBuilder.h>

#include "compiler/cpu/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

void bind(llvm::CallInst& call, llvm::StringRef operation,
          llvm::Value* thread) {
  llvm::IRBuilder<> builder(&call);
  if (operation == "fence") {
    builder.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent);
    return;
  }
  llvm::SmallVector<llvm::Value*> arguments(call.args());
  if (operation == "built_in") {
    operation = msl::name_of(static_cast<msl::BuiltIn>(
        llvm::cast<llvm::ConstantInt>(arguments[0])->getZExtValue()));
    arguments[0] = thread;
  } else {
    arguments.insert(arguments.begin(), thread);
  }
  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Value* argument : arguments) {
    types.push_back(argument->getType());
  }
  const llvm::FunctionCallee callee = declare_operation(
      *call.getModule(), "__cpu_" + operation.str(), call.getType(), types);
  call.replaceAllUsesWith(builder.CreateCall(callee, arguments));
}

const NamedPass bind_operations_pass("bind-operations", bind_operations);

}  // namespace

void bind_operations(llvm::Module& module) {
  llvm::Value* thread = prepend_parameter(module, "thread");
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    llvm::StringRef operation = function.getName();
    if (!function.isDeclaration() || !operation.consume_front("__msl_")) {
      continue;
    }
    for (llvm::CallInst* call : calls_of(module, function.getName())) {
      bind(*call, operation, thread);
      call->eraseFromParent();
    }
    function.eraseFromParent();
  }
}

}  // namespace metalloid::compiler::cpu
