#pragma once

#include <tuple>

#include "compiler/passes/lockstep/index_forms.h"
#include "compiler/passes/lockstep/shared_accesses.h"

namespace metalloid::compiler {

/// Decides whether one lane's access may touch a byte of another lane's. Stores
/// of the same value do not count.
class LaneOverlaps {
 public:
  LaneOverlaps(const msl::Entry& entry, PrivateFields& fields,
               const LaneUniformity& uniformity,
               const llvm::DominatorTree& dominators,
               const llvm::LoopInfo& loops)
      : variables_(uniformity.kernel(), entry),
        forms_(variables_, fields, uniformity, loops),
        dominators_(dominators) {}

  /// The two may share an object. `turned` is the outermost loop round `later`
  /// that has begun a new turn since `earlier`, or null.
  bool may_overlap(const SharedAccess& earlier, const SharedAccess& later,
                   const llvm::Loop* turned);

 private:
  /// An access, but for the constant in its address.
  using Shape = std::tuple<LinearForm, const llvm::BasicBlock*, uint64_t, bool>;

  const Constraints& conditions_of(llvm::BasicBlock* block);

  IndexVariables variables_;
  IndexForms forms_;
  const llvm::DominatorTree& dominators_;
  std::map<const llvm::BasicBlock*, Constraints> conditions_;
  std::map<std::tuple<Shape, Shape, int64_t, const llvm::Loop*>, bool> answers_;
  size_t systems_ = 0;
};

}  // namespace metalloid::compiler
