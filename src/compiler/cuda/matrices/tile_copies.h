#pragma once

#include <array>
#include <vector>

#include "compiler/cuda/memory/addresses.h"

namespace metalloid::compiler::cuda {

/// On turn n of a loop it is `start + n * step`. Both are known before the
/// loop.
struct Recurrence {
  llvm::Value* start = nullptr;
  llvm::Value* step = nullptr;
};

/// Stores 16 bytes of unchanging memory, as loaded, to one place on every turn.
struct TileCopy {
  llvm::StoreInst* store;
  llvm::GlobalVariable* variable;
  Recurrence source;
  bool is_step_uniform;
};

/// A loop that the whole group and its tensor cores go round together, with
/// tiles whose content comes from that turn's copies and serves no other.
struct CopyingLoop {
  llvm::BasicBlock* before;
  llvm::BasicBlock* header;
  llvm::BasicBlock* exit;

  /// The only way back, and the only way out.
  llvm::BranchInst* branch;
  llvm::CmpInst::Predicate goes_on_if;
  std::array<Recurrence, 2> compared;

  std::vector<TileCopy> copies;
  AccessesByVariable reads;

  /// All its barriers, if it writes nothing else.
  std::vector<llvm::Instruction*> spare_barriers;
};

/// It may add blocks, and arithmetic before the loops.
std::vector<CopyingLoop> find_copying_loops(llvm::Function& kernel);

}  // namespace metalloid::compiler::cuda
