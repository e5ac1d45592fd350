#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Function.h>

#include <vector>

namespace metalloid::compiler {

/// A function's blocks in the order of its source, where each loop is a run of
/// blocks. A block that ends in `break` is thus inside its loop, which LLVM's
/// own loops would not say.
///
/// The constructor gives the function one exit, which comes last. It gives each
/// loop a preheader just before it, and a last block that alone jumps back.
class SourceOrder {
 public:
  static constexpr int none = -1;

  explicit SourceOrder(llvm::Function& function);

  int size() const { return static_cast<int>(blocks_.size()); }
  llvm::BasicBlock* operator[](int position) const { return blocks_[position]; }
  int position_of(const llvm::BasicBlock* block) const {
    return positions_.at(block);
  }

  /// The last block of the loop that this one heads, or `none`.
  int latch_of(int header) const { return latches_[header]; }

  /// The header of the innermost loop that holds this block, or `none`.
  int loop_of(int position) const { return loops_[position]; }

  /// False if a jump leads into the middle of a loop.
  bool is_structured() const { return is_structured_; }

  /// The latest block of the same loop through which all lanes come to the
  /// blocks after it, up to and with this one, which heads no loop.
  int gate_of(int position) const;

  /// Whether a lane can jump from between the two to beyond `position`.
  bool is_bypassed(int gate, int position) const;

 private:
  void number(llvm::Function& function);
  void find_loops();

  std::vector<llvm::BasicBlock*> blocks_;
  llvm::DenseMap<const llvm::BasicBlock*, int> positions_;
  std::vector<int> latches_;
  std::vector<int> loops_;

  /// For each block, its earliest predecessor and its latest successor.
  std::vector<int> earliest_;
  std::vector<int> latest_;
  bool is_structured_ = true;
};

}  // namespace metalloid::compiler
