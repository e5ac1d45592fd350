#pragma once

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace metalloid::compiler::cuda {

// Each has a file of its name, which says what it does. pipeline.cpp has their
// order.

void align_member_casts(llvm::Module& module);
void prepare_globals(llvm::Module& module);
void scope_atomics(llvm::Module& module);
void form_clusters(llvm::Module& module);
void choose_votes(llvm::Module& module);
void unroll_array_loops(llvm::Module& module);
void describe_matrix_operations(llvm::Module& module);
void recognise_matrix_loads(llvm::Module& module);
void narrow_matrix_products(llvm::Module& module);
void join_matrix_products(llvm::Module& module);
void load_whole_matrices(llvm::Module& module);
void convert_directly(llvm::Module& module);
void scalarise_short_vectors(llvm::Module& module);
void isolate_stored_values(llvm::Module& module);
void widen_accesses(llvm::Module& module);

inline constexpr llvm::StringLiteral narrow_load = "__msl_matrix_load_16";

inline bool is_narrow_load(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  return call != nullptr && call->getCalledOperand()->getName() == narrow_load;
}

/// What narrow_matrix_products() leaves for join_matrix_products():
/// `<2 x float> (i32 left, i32 transposed right, <2 x float> sums)`.
inline constexpr llvm::StringLiteral half_product = "__msl_cuda_half_product";
inline constexpr llvm::StringLiteral bfloat_product =
    "__msl_cuda_bfloat_product";

}  // namespace metalloid::compiler::cuda
