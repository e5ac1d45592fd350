#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/Module.h>

#include "compiler/passes/lockstep/shared_accesses.h"

namespace metalloid::compiler {

/// A copy of a module as Clang emitted it. The original's accesses are given
/// numbers, by which they can be traced back once it has been inlined.
class SteppedCopy {
 public:
  explicit SteppedCopy(llvm::Module& original);

  /// Gives up the copy, with `__msl_step(__msl_active_lanes())` before the
  /// source of each of the original's `accesses`. Each of the `rivals` also
  /// gets
  /// `__msl_after_arms()`.
  std::unique_ptr<llvm::Module> with_steps(
      llvm::ArrayRef<SharedAccess> accesses,
      const llvm::DenseSet<const llvm::Instruction*>& rivals);

  /// Takes the numbers off the original.
  void forget_numbers();

 private:
  llvm::SmallVector<llvm::Instruction*> sources_of(
      const llvm::Instruction& access) const;

  llvm::Module& original_;
  std::unique_ptr<llvm::Module> copy_;
  std::vector<llvm::Instruction*> numbered_;
  llvm::SmallVector<llvm::Instruction*> block_operations_;
};

}  // namespace metalloid::compiler
