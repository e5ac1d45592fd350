#pragma once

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
}  // namespace operation

inline bool is_matrix_operation(llvm::StringRef name) {
  return name.starts_with("__msl_matrix_");
}

/// A collective that the source asked for, other than a threadgroup barrier.
inline bool is_simd_operation(llvm::StringRef name) {
  return is_matrix_operation(name) || name == "__msl_simdgroup_barrier" ||
         name == operation::ballot || name.starts_with("__msl_shuffle") ||
         name.starts_with("__msl_reduce_") || name.starts_with("__msl_scan_");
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
