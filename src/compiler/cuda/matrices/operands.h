#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>

/// What the passes over matrix products share.
namespace metalloid::compiler::cuda {

inline constexpr llvm::StringLiteral matrix_product = "__msl_matrix_product";
inline constexpr llvm::StringLiteral narrow_load = "__msl_matrix_load_16";
inline constexpr llvm::StringLiteral float_load = "__msl_matrix_load_32";

inline bool is_call_of(const llvm::Value* value, llvm::StringRef name) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  return call != nullptr && call->getCalledOperand()->getName() == name;
}

inline bool is_matrix_load(const llvm::Value* value) {
  return is_call_of(value, narrow_load) || is_call_of(value, float_load);
}

/// What narrow_matrix_products() leaves for join_matrix_products():
/// `<2 x float> (i32 left, i32 transposed right, <2 x float> sums)`.
inline constexpr llvm::StringLiteral half_product = "__msl_cuda_half_product";
inline constexpr llvm::StringLiteral bfloat_product =
    "__msl_cuda_bfloat_product";

/// What split_matrix_products() leaves. Each operand is a sum of terms, the
/// largest first, and a term that it lacks is the constant 0: a `<3 x i32>` of
/// pairs of bfloats, or a `<4 x i32>` of two pairs of TF32s.
inline constexpr llvm::StringLiteral bfloat_terms_product =
    "__msl_cuda_bfloat_terms_product";
inline constexpr llvm::StringLiteral tf32_terms_product =
    "__msl_cuda_tf32_terms_product";

/// Calls one of those, or another function of the lanes' registers alone.
llvm::Value* call_on_registers(llvm::IRBuilder<>& builder, llvm::StringRef name,
                               llvm::Type* result,
                               llvm::ArrayRef<llvm::Value*> arguments);

/// Gives floats the narrow type that they were widened from.
class Narrower {
 public:
  Narrower(llvm::Type* element, const llvm::DataLayout& layout)
      : element_(element), layout_(layout) {}

  bool can_narrow(llvm::Value* start) const;
  llvm::Value* narrow(llvm::Value* value);

 private:
  /// The operand of a widening, or a constant that narrows exactly. Else null.
  llvm::Value* source_of(llvm::Value* value) const;

  llvm::Type* element_;
  const llvm::DataLayout& layout_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> narrowed_;
};

class Transposer {
 public:
  explicit Transposer(llvm::Function& function)
      : dominators_(function), loops_(dominators_) {}

  /// A pair of 16-bit elements gives a word, and one of floats gives floats.
  /// Products in one block share the result, and so do a loop's turns.
  llvm::Value* transpose(llvm::Value* pair, llvm::IRBuilder<>& builder);

 private:
  llvm::Value* reload(llvm::CallInst& load);
  llvm::BasicBlock* before_loop(const llvm::Value* pair,
                                llvm::BasicBlock* user) const;

  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  llvm::DenseMap<std::pair<llvm::Value*, llvm::BasicBlock*>, llvm::Value*>
      turned_;
};

}  // namespace metalloid::compiler::cuda
