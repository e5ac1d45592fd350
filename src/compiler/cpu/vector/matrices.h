#pragma once

#include "compiler/cpu/vector/forms.h"

namespace metalloid::compiler::cpu {

/// Multiplies simdgroup matrices in the layout that their lanes give them: the
/// first elements of all lanes, and then the second ones. Every operand of a
/// fused multiply-add is then a load with a broadcast, and no matrix is ever
/// rearranged. The factors are in memory and the sum is in registers, for one
/// function that all products call.
class MatrixWriter {
 public:
  MatrixWriter(LaneBuilder& builder, Forms& forms)
      : builder_(builder), forms_(forms) {}

  /// False for a call that is neither a factor nor a product.
  bool write(llvm::CallInst& call, const Mask& mask);

 private:
  void store_factor(llvm::CallInst& call);
  void release(const Value* factor);
  Value* without_inactive(Value* factor, const Mask& mask, unsigned slot);
  void multiply(llvm::CallInst& call, const Mask& mask);

  LaneBuilder& builder_;
  Forms& forms_;
  llvm::SmallVector<Value*> free_;

  /// Of the factors that are used only in their own blocks.
  llvm::DenseMap<const Value*, unsigned> uses_left_;
};

}  // namespace metalloid::compiler::cpu
