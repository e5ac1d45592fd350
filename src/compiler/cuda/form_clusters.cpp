// Gives the entry point the size of the cluster that it opens. The driver then
// makes clusters of any launch of it.
//
//   define ptx_kernel void @msl_k() {
//     call void @__msl_cluster_open(i32 4, ptr %counters)
//
// becomes
//
//   define ptx_kernel void @msl_k() "nvvm.cluster_dim"="4,1,1" {
#include <llvm/IR/Constants.h>

#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"
#include "metalloid/error.h"

namespace metalloid::compiler::cuda {
namespace {

const NamedPass form_clusters_pass("form-clusters", form_clusters);

}  // namespace

void form_clusters(llvm::Module& module) {
  const auto calls = calls_of(module, "__msl_cluster_open");
  for (llvm::CallInst* call : calls) {
    const auto* size =
        llvm::dyn_cast<llvm::ConstantInt>(call->getArgOperand(0));
    if (size == nullptr || size->isZero() || calls.size() > 1) {
      throw CompileError(
          "[compile] A kernel's cluster has no single size. Open it once, "
          "with a constant from 1 up.");
    }
    call->getFunction()->addFnAttr(
        "nvvm.cluster_dim", std::to_string(size->getZExtValue()) + ",1,1");
  }
}

}  // namespace metalloid::compiler::cuda
