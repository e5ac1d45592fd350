#pragma once

#include <llvm/Analysis/PostDominators.h>

#include "compiler/passes/lockstep/lane_overlaps.h"

namespace metalloid::compiler {

/// Finds the accesses to threadgroup memory whose result depends on the order
/// in which a SIMD group's lanes run: two that may overlap, of which one
/// writes, with no collective of both lanes between them.
///
/// An access has the lanes of the `__msl_step` before it. In a kernel with no
/// steps, only collectives of whole SIMD groups are known to order anything.
class Hazards {
 public:
  /// Where these lanes are together. Null stands for all that are live.
  struct Meeting {
    llvm::Instruction* before;
    llvm::Value* lanes;

    friend auto operator<=>(const Meeting&, const Meeting&) = default;
  };

  Hazards(llvm::Function& kernel, const msl::Entry& entry);

  const std::vector<SharedAccess>& accesses() const { return accesses_; }

  /// Where a barrier would order this access after one that it conflicts with.
  std::optional<Meeting> find_before(const SharedAccess& later,
                                     bool follows_loops);

  /// Takes it that there is a barrier there.
  void note_barrier(const Meeting& meeting);

  /// The accesses that conflict with one in another arm of the same branch.
  llvm::DenseSet<const llvm::Instruction*> find_in_rival_arms();

 private:
  struct Event {
    enum class Kind : uint8_t { access, vote, collective, barrier, spin };

    Kind kind;
    llvm::Instruction* instruction;

    /// Those that take part. For a vote, those that it parts.
    llvm::Value* lanes;
    const SharedAccess* access = nullptr;
  };

  struct Trail;
  struct Arm;

  void list_events(llvm::Function& kernel);
  std::optional<Meeting> look_back(Trail& trail, llvm::ArrayRef<Event> events,
                                   const SharedAccess& later);
  std::optional<Trail> trail_into(llvm::BasicBlock* block, Trail trail,
                                  const SharedAccess& later) const;
  Arm walk_arm(llvm::BasicBlock* fork, llvm::BasicBlock* first);
  bool conflict(const SharedAccess& earlier, const SharedAccess& later,
                const llvm::Loop* turned);

  llvm::DominatorTree dominators_;
  llvm::PostDominatorTree post_dominators_;
  llvm::LoopInfo loops_;
  LaneUniformity uniformity_;
  PrivateFields fields_;
  std::vector<SharedAccess> accesses_;
  LaneOverlaps overlaps_;
  llvm::DenseSet<const llvm::Instruction*> critical_;
  llvm::DenseMap<const llvm::BasicBlock*, llvm::SmallVector<Event, 1>> events_;
  size_t work_ = 0;
};

}  // namespace metalloid::compiler
