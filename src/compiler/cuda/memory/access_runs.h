#pragma once

#include <llvm/IR/Instructions.h>
#include <llvm/Support/Alignment.h>

#include <vector>

#include "compiler/cuda/trailing_zeros.h"

namespace metalloid::compiler::cuda {

/// Loads, or stores, of one block that together fill 4, 8 or 16 bytes.
struct AccessRun {
  struct Member {
    llvm::Instruction* access;
    int64_t offset_bytes;
  };

  /// By rising offset, from 0.
  llvm::SmallVector<Member, 4> members;
  Member earliest = {};
  llvm::Align width;

  llvm::Value* address() const {
    return llvm::getLoadStorePointerOperand(members[0].access);
  }
};

/// The runs whose first address, by `zeros`, is a multiple of their width, and
/// that are not one such access already.
std::vector<AccessRun> find_runs(llvm::BasicBlock& block,
                                 const TrailingZeros& zeros);

/// States the alignment, and gives the members one base, which is what LLVM
/// needs to make them one access.
void align_run(const AccessRun& run);

}  // namespace metalloid::compiler::cuda
