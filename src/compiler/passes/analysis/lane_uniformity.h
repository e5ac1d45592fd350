#pragma once

#include <llvm/Analysis/UniformityAnalysis.h>
#include <llvm/IR/PassManager.h>

namespace metalloid::compiler {

/// Which values of a neutral kernel are the same in the lanes of a SIMD group
/// that compute them together. A parameter that is `readonly` holds the same
/// for all lanes.
class LaneUniformity {
 public:
  explicit LaneUniformity(llvm::Function& kernel);

  llvm::Function& kernel() const { return kernel_; }

  bool is_uniform(const llvm::Instruction& value) const {
    return result_->isUniform(&value);
  }

  /// Unlike its value, a use after a loop differs if lanes left that apart.
  bool is_uniform(const llvm::Use& use) const {
    return !result_->isDivergentUse(use);
  }

  /// Whether lanes may leave the block by different ways.
  bool parts_lanes(const llvm::BasicBlock& block) const {
    return result_->hasDivergentTerminator(block);
  }

 private:
  llvm::Function& kernel_;
  llvm::FunctionAnalysisManager analyses_;
  llvm::UniformityInfo* result_;
};

}  // namespace metalloid::compiler
