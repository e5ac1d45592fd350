#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Function.h>

#include <list>
#include <vector>

#include "compiler/cuda/fusion/tiles.h"

namespace metalloid::compiler::cuda {

/// Code that members may take different ways through, so that each runs it in
/// turn. It is entered at `head` alone, and left by the one branch of `join`.
struct Region {
  llvm::BasicBlock* head = nullptr;
  llvm::BasicBlock* join = nullptr;
  llvm::SmallSetVector<llvm::BasicBlock*, 8> blocks;
  Axes axes = 0;
};

/// Along which of the fused axes each value, and each tile's content, differs.
class Dependence {
 public:
  Dependence(llvm::Function& function, const Tiles& tiles, Axes fused,
             bool has_quotients);

  /// Splits blocks, to put each branch that differs in a region. False if one
  /// has none, or if members could not run one in turn.
  bool find_regions();

  Axes of(const llvm::Value* value) const { return axes_.lookup(value); }
  const std::vector<Axes>& of_tiles() const { return tile_axes_; }
  const std::list<Region>& regions() const { return regions_; }
  bool is_in_region(const llvm::BasicBlock* block) const {
    return region_of_.contains(block);
  }

 private:
  void propagate();
  Axes work_out(const llvm::Instruction& instruction) const;
  bool add_region(llvm::BasicBlock* branching);

  llvm::Function& function_;
  const Tiles& tiles_;
  Axes fused_;
  bool has_quotients_;
  llvm::DenseMap<const llvm::Value*, Axes> axes_;
  std::vector<Axes> tile_axes_;
  std::list<Region> regions_;
  llvm::DenseMap<const llvm::BasicBlock*, Region*> region_of_;
};

}  // namespace metalloid::compiler::cuda
