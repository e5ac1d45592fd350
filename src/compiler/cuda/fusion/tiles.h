#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Instructions.h>

#include <optional>
#include <vector>

#include "compiler/cuda/fusion/tiling.h"
#include "compiler/cuda/memory/addresses.h"

namespace metalloid::compiler::cuda {

/// The parts of threadgroup memory that no access spans, each of which members
/// may share or have a copy of. A variable is one. Host-sized memory is as many
/// as the ranges of its addresses show.
class Tiles {
 public:
  /// Puts a step of 0 bytes before each access of a tile. Gives nothing if the
  /// memory of some access is not known.
  static std::optional<Tiles> of(llvm::Function& function);

  size_t size() const { return tiles_.size(); }

  /// If it is such a step.
  std::optional<size_t> tile_entered_by(const llvm::Value* value) const;

  /// Of the kernel's own variables, where each tile differs along its `axes`.
  uint64_t bytes_needed(const Tiling& tiling, llvm::ArrayRef<Axes> axes) const;

  /// Makes room for the copies, and gives each one's distance from the first.
  std::vector<std::vector<int64_t>> lay_out(llvm::Function& function,
                                            const Tiling& tiling,
                                            llvm::ArrayRef<Axes> axes) const;

 private:
  struct Tile {
    llvm::GlobalVariable* variable;
    uint64_t start_bytes;
    uint64_t end_bytes;
  };

  /// Gives each variable's new size.
  llvm::MapVector<llvm::GlobalVariable*, uint64_t> place_copies(
      const Tiling& tiling, llvm::ArrayRef<Axes> axes,
      std::vector<std::vector<int64_t>>& distances) const;

  std::vector<Tile> tiles_;
  llvm::DenseMap<const llvm::Value*, size_t> steps_;
  uint64_t declared_bytes_ = 0;
};

}  // namespace metalloid::compiler::cuda
