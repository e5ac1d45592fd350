#pragma once

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace metalloid::compiler {

/// The names in prelude/operations.h that passes know.
namespace operation {
inline constexpr llvm::StringLiteral built_in = "__msl_built_in";
inline constexpr llvm::StringLiteral lane = "__msl_lane";
inline constexpr llvm::StringLiteral live_lanes = "__msl_live_lanes";
inline constexpr llvm::StringLiteral active_lanes = "__msl_active_lanes";
inline constexpr llvm::StringLiteral agree = "__msl_agree";
inline constexpr llvm::StringLiteral ballot = "__msl_ballot";
inline constexpr llvm::StringLiteral rejoin = "__msl_rejoin";
inline constexpr llvm::StringLiteral spin = "__msl_spin";
inline constexpr llvm::StringLiteral barrier = "__msl_threadgroup_barrier";
inline constexpr llvm::StringLiteral simd_barrier = "__msl_simdgroup_barrier";

/// No target sees these. The first takes the lanes that make the next access.
/// The second asks that earlier arms of the branches round it run first.
inline constexpr llvm::StringLiteral step = "__msl_step";
inline constexpr llvm::StringLiteral after_arms = "__msl_after_arms";
}  // namespace operation

inline bool is_call_of(const llvm::Value* value, llvm::StringRef name) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  return call != nullptr && call->getCalledOperand()->getName() == name;
}

inline bool is_matrix_operation(llvm::StringRef name) {
  return name.starts_with("__msl_matrix_");
}

/// A collective that the source asked for, other than a threadgroup barrier.
inline bool is_simd_operation(llvm::StringRef name) {
  return is_matrix_operation(name) || name == operation::simd_barrier ||
         name == operation::step || name == operation::ballot ||
         name.starts_with("__msl_shuffle") ||
         name.starts_with("__msl_reduce_") || name.starts_with("__msl_scan_");
}

/// Whether it orders memory among its lanes on every target.
inline bool orders_lanes(const llvm::CallInst& call) {
  const llvm::StringRef name = call.getCalledOperand()->getName();
  return name == operation::barrier ||
         (is_simd_operation(name) && name != operation::step &&
          name != "__msl_matrix_product");
}

/// Whether its result or effect depends on which thread calls it.
inline bool is_thread_operation(llvm::StringRef name) {
  using namespace operation;
  return is_simd_operation(name) ||
         llvm::is_contained(
             {built_in, lane, live_lanes, active_lanes, agree, rejoin, barrier},
             name);
}

inline bool has_simd_operations(const llvm::Module& module) {
  return llvm::any_of(module, [](const llvm::Function& function) {
    return is_simd_operation(function.getName()) && !function.use_empty();
  });
}

}  // namespace metalloid::compiler
