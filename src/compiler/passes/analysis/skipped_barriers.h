#pragma once

#include <llvm/IR/Function.h>

namespace metalloid::compiler {

/// The ways in which the lanes of a SIMD group may differ in the threadgroup
/// barriers that they come to.
struct SkippedBarriers {
  explicit SkippedBarriers(llvm::Function& kernel);

  /// Some may come to a barrier without the others.
  bool exist = false;

  /// Those others may then come to a barrier of their own.
  bool precede_others = false;

  /// That may be in another arm of the same branch.
  bool are_in_both_arms = false;
};

}  // namespace metalloid::compiler
