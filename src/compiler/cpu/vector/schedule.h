#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include <vector>

namespace metalloid::compiler::cpu {

/// The order in which a vector runs a function's blocks, and the branches that
/// are left of it: the partial linearisation of Moll and Hack (PLDI 2018).
///
/// Where lanes part, one successor runs first and the other is left pending.
/// Control always goes to the first step that is pending, so lanes meet again
/// as early as they can. A branch on which all lanes agree is kept.
///
/// The function is reducible, has no switch, and is in LLVM's simplified and
/// closed form of loops.
class Schedule {
 public:
  static constexpr int none = -1;

  struct Edge {
    /// Where its lanes go, and where control goes.
    int target;
    int next;

    /// Other lanes may be waiting at the target already.
    bool blends;
    bool leaves_loop;
  };

  /// A block, the end of a loop's turn, or last the end of the function.
  struct Step {
    llvm::BasicBlock* block = nullptr;

    /// For a loop's header, its end; and for its end, the header.
    int other_end = none;

    /// What dominates it in the same turn of the same loop.
    int gate = none;

    /// The step whose mask it has.
    int mask_source = none;

    /// Where control goes if no lane is here; none if one always is.
    int skip = none;

    /// Of its branch, and of the loop that it starts or ends.
    bool is_divergent = false;
    bool has_divergent_loop = false;

    /// Lanes may come by different edges, or in different turns.
    bool blends = false;
    bool is_deferred = false;
    llvm::SmallVector<Edge, 2> edges;
  };

  using Blocks = llvm::DenseSet<const llvm::BasicBlock*>;

  explicit Schedule(llvm::Function& function);

  /// `divergent` are the blocks on whose branches lanes may differ.
  void plan(const Blocks& divergent);

  const std::vector<Step>& steps() const { return steps_; }
  int position_of(const llvm::BasicBlock* block) const {
    return positions_.at(block);
  }
  const llvm::Loop* loop_of(const llvm::BasicBlock* block) const {
    return loops_.getLoopFor(block);
  }
  bool is_header(const llvm::BasicBlock* block) const {
    return loops_.isLoopHeader(block);
  }

 private:
  using Pending = llvm::SmallVector<int, 8>;

  void place(llvm::BasicBlock* block);
  llvm::BasicBlock* gate_of(llvm::BasicBlock* block) const;
  llvm::SmallVector<int, 2> targets_of(int position) const;
  bool try_to_plan();
  bool finds_divergent_loops(int position, int target, const Pending& pending);
  void add_edges(int position, const Pending& pending);
  int go_on(Pending pending, llvm::ArrayRef<int> targets);
  bool gets_every_lane(int position) const;
  void find_mask(int position, const Pending& pending);

  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  std::vector<Step> steps_;
  llvm::DenseMap<const llvm::BasicBlock*, int> positions_;

  /// The blocks, or loops by their headers, that each block is the gate of.
  llvm::DenseMap<const llvm::BasicBlock*, llvm::SmallVector<llvm::BasicBlock*>>
      children_;
  std::vector<Pending> pending_;
};

}  // namespace metalloid::compiler::cpu
