#pragma once

#include <llvm/IR/Instructions.h>

namespace metalloid::compiler::cuda {

/// One product of operands.h, or two of which the second adds to the first.
/// They have 8 rows.
using Chain = llvm::SmallVector<llvm::CallInst*, 2>;

/// Replaces one chain, or two with the same right operands, by the tensor
/// cores' instructions, at the end of the last.
void emit_mma(llvm::ArrayRef<Chain> rows);

}  // namespace metalloid::compiler::cuda
