#pragma once

#include <llvm/IR/Module.h>

namespace metalloid::compiler::cuda {

/// Makes a thread report a fault and end where it would otherwise hang the GPU.
void report_stalls(llvm::Module& module, bool has_tensor_cores);

}  // namespace metalloid::compiler::cuda
