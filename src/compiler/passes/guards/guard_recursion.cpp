// Stops a recursion before it overflows its thread's stack.
//
//   define i32 @f(i32 %n)
//   =>
//   define i32 @f(i32 %n, ptr %floor)      ; the kernel sets what it points to
//     br i1 (stacksave <u load %floor), label %too_deep, label %body
//   too_deep:
//     store i64 -1, ptr %floor             ; so every later call returns too
//     call void @__msl_fault(i64 site, i64 0, i64 room)
//     ret i32 0
#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/guards/bounds.h"
#include "compiler/passes/guards/marks.h"
#include "compiler/passes/guards/sites.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

/// Those in a cycle of calls, and those that a pointer could close one with.
llvm::SmallVector<llvm::Function*> recursive_functions(llvm::Module& module) {
  llvm::SmallPtrSet<llvm::Function*, 8> in_cycles;
  llvm::CallGraph graph(module);
  for (auto group = llvm::scc_begin(&graph); !group.isAtEnd(); ++group) {
    for (const llvm::CallGraphNode* node : *group) {
      if (group.hasCycle()) {
        in_cycles.insert(node->getFunction());
      }
    }
  }
  llvm::SmallVector<llvm::Function*> found;
  for (llvm::Function& function : module) {
    const bool calls_pointer =
        llvm::any_of(llvm::instructions(function), [](const auto& each) {
          const auto* call = llvm::dyn_cast<llvm::CallInst>(&each);
          return call != nullptr && call->isIndirectCall();
        });
    if (function.getName() != kernel_symbol &&
        (calls_pointer || in_cycles.contains(&function))) {
      found.push_back(&function);
    }
  }
  return found;
}

llvm::Value* stack_pointer(llvm::IRBuilder<>& builder) {
  return builder.CreatePtrToInt(builder.CreateStackSave(),
                                builder.getInt64Ty());
}

/// Each access to the floor is within it.
llvm::Instruction* needing_no_guard(llvm::Instruction* access) {
  access->setMetadata(within_mark(llvm::isa<llvm::StoreInst>(access)),
                      llvm::MDNode::get(access->getContext(), {}));
  return access;
}

void test_depth(llvm::Function& function, uint64_t room_bytes) {
  const auto body = function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  llvm::IRBuilder<> builder(&*body);
  llvm::Value* floor = std::prev(function.arg_end());
  llvm::Value* lowest =
      needing_no_guard(builder.CreateLoad(builder.getInt64Ty(), floor));
  llvm::Instruction* end = llvm::SplitBlockAndInsertIfThen(
      builder.CreateICmpULT(stack_pointer(builder), lowest), body, true);
  builder.SetInsertPoint(end);
  needing_no_guard(builder.CreateStore(builder.getInt64(UINT64_MAX), floor));
  report_fault(builder, builder.getInt64(site_of_recursion(function)),
               builder.getInt64(0), builder.getInt64(room_bytes));
  llvm::Type* result = function.getReturnType();
  builder.CreateRet(result->isVoidTy() ? nullptr
                                       : llvm::Constant::getNullValue(result));
  end->eraseFromParent();
}

const NamedPass recursion_pass("guard-recursion", [](llvm::Module& module) {
  guard_recursion(module, 4096);
});

}  // namespace

bool guard_recursion(llvm::Module& module, uint64_t room_bytes) {
  if (recursive_functions(module).empty()) {
    return false;
  }
  llvm::Function& kernel = *module.getFunction(kernel_symbol);
  add_scope_parameters(kernel);
  llvm::IRBuilder<> builder(&kernel.getEntryBlock().front());
  llvm::Value* floor = builder.CreateAlloca(builder.getInt64Ty());
  builder.SetInsertPointPastAllocas(&kernel);
  builder.CreateStore(
      builder.CreateSub(stack_pointer(builder), builder.getInt64(room_bytes)),
      floor);
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call != nullptr && takes_scope(*call)) {
        call->setArgOperand(
            call->arg_size() - 1,
            &function == &kernel ? floor : std::prev(function.arg_end()));
      }
    }
  }
  for (llvm::Function* function : recursive_functions(module)) {
    test_depth(*function, room_bytes);
  }
  return true;
}

}  // namespace metalloid::compiler
