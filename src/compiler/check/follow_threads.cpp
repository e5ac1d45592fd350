// Tells the host which thread runs, where it waits, and of its fences. What the
// lanes do together, the host learns from the scheduler.
//
//   call void @__msl_threadgroup_barrier(i32 %lanes, i32 2)
//   ret void
//   =>
//   %frame = call ptr @__check_begin(i32 %thread, i64 0)
//   call void @__check_wait(i32 2, i32 %site)
//   call void @__msl_threadgroup_barrier(i32 %lanes, i32 2)
//   call void @__check_resume(i32 %thread)
//   call void @__check_end()
//   ret void

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

void follow(llvm::CallInst& call, llvm::StringRef operation,
            llvm::Value* thread) {
  HookBuilder builder(&call);
  if (operation == "fence") {
    builder.report(builder.getTrue(), __rt::Event::fence, call.getArgOperand(0),
                   call.getArgOperand(1));
  } else if (call.getFunction()->getName() == kernel_symbol &&
             !llvm::is_contained<llvm::StringRef>(
                 {"built_in", "lane", "live_lanes", "rejoin"}, operation)) {
    // Only the kernel waits. What other functions call is mathematics.
    builder.hook("wait",
                 {operation.ends_with("_barrier") ? call.getArgOperand(1)
                                                  : builder.getInt32(~0U),
                  builder.site()});
    builder.move_after(call);
    builder.hook("resume", {thread});
  }
}

const NamedPass follow_threads_pass("follow-threads", follow_threads);

}  // namespace

void follow_threads(llvm::Module& module) {
  llvm::Function& kernel = *module.getFunction(kernel_symbol);
  HookBuilder builder(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  llvm::Value* thread = builder.CreateTrunc(
      builder.CreateCall(
          declare_operation(module, "__msl_built_in", builder.getInt64Ty(),
                            {builder.getInt32Ty(), builder.getInt32Ty()}),
          {builder.getInt32(static_cast<uint32_t>(
               msl::BuiltIn::thread_index_in_threadgroup)),
           builder.getInt32(0)}),
      builder.getInt32Ty(), "thread");
  builder.hook("begin", {thread, builder.getInt64(0)}, builder.getPtrTy());
  for (const llvm::Function& function : module) {
    llvm::StringRef operation = function.getName();
    if (function.isDeclaration() && operation.consume_front("__msl_")) {
      for (llvm::CallInst* call : calls_of(module, function.getName())) {
        follow(*call, operation, thread);
      }
    }
  }
  for (llvm::BasicBlock& block : kernel) {
    if (llvm::isa<llvm::ReturnInst>(block.getTerminator())) {
      HookBuilder(block.getTerminator()).hook("end");
    }
  }
}

}  // namespace metalloid::compiler::check
