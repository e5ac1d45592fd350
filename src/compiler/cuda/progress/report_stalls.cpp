// A spin gets a limit in time, since groups that are not resident cannot start
// until others end. Tensor cores wait for every lane, so a matrix operation
// whose lanes are in doubt gets a test of them.
//
//   %waited = call i64 @__msl_spin(i64 %since)
//   call @__msl_matrix_product(i32 %lanes, ...)
//   =>
//   %waited = call i64 @__msl_cuda_spin(i64 %since, i64 site)
//   call void @__msl_cuda_require_all(i32 %lanes, i64 site)
//   call @__msl_matrix_product(i32 %lanes, ...)
#include "compiler/cuda/progress/report_stalls.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/passes/guards/sites.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

llvm::Value* call_with_site(llvm::CallInst& operation, llvm::StringRef name,
                            llvm::Type* result,
                            __rt::GuardSite::Object object) {
  llvm::IRBuilder<> builder(&operation);
  llvm::Value* operand = operation.getArgOperand(0);
  return builder.CreateCall(
      declare_operation(*operation.getModule(), name, result,
                        {operand->getType(), builder.getInt64Ty()}),
      {operand, builder.getInt64(site_of_call(operation, object))});
}

void require_all_lanes(llvm::Function& kernel) {
  const llvm::DominatorTree dominators(kernel);
  llvm::DenseMap<llvm::Value*, llvm::SmallVector<llvm::CallInst*>> tested;
  for (llvm::BasicBlock& block : kernel) {
    for (llvm::Instruction& instruction : block) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call == nullptr ||
          !is_matrix_operation(call->getCalledOperand()->getName()) ||
          is_call_of(call->getArgOperand(0), operation::live_lanes)) {
        continue;
      }
      auto& earlier = tested[call->getArgOperand(0)];
      if (llvm::none_of(earlier, [&](const llvm::CallInst* each) {
            return dominators.dominates(each, call);
          })) {
        earlier.push_back(call);
        call_with_site(*call, "__msl_cuda_require_all",
                       llvm::Type::getVoidTy(call->getContext()),
                       __rt::GuardSite::Object::matrix);
      }
    }
  }
}

const NamedPass stalls_pass("report-stalls", [](llvm::Module& module) {
  report_stalls(module, true);
});

}  // namespace

void report_stalls(llvm::Module& module, bool has_tensor_cores) {
  for (llvm::CallInst* spin : calls_of(module, operation::spin)) {
    spin->replaceAllUsesWith(call_with_site(*spin, "__msl_cuda_spin",
                                            spin->getType(),
                                            __rt::GuardSite::Object::spin));
    spin->eraseFromParent();
  }
  if (has_tensor_cores) {
    require_all_lanes(*module.getFunction(kernel_symbol));
  }
}

}  // namespace metalloid::compiler::cuda
