#pragma once

#include <llvm/IR/Instructions.h>

namespace metalloid::compiler::cpu {

/// What a kernel calls between the passes of ../lanes and the vectoriser.
namespace lane_operation {

/// `i32 ()`: the thread's place in its vector.
inline constexpr llvm::StringLiteral lane = "__cpu_vector_lane";

/// `__msl_guard`, where the vectoriser lowers it.
inline constexpr llvm::StringLiteral guard = "__cpu_guard";

/// `{float, float} (a0, a1, b0, b1, c0, c1)`: a product of matrices.
inline constexpr llvm::StringLiteral product = "__cpu_lane_product";

/// `ptr (x0, x1)` puts a factor in memory, and the other takes two of those.
inline constexpr llvm::StringLiteral factor = "__cpu_factor";
inline constexpr llvm::StringLiteral stored_product = "__cpu_stored_product";

inline constexpr llvm::StringLiteral shuffle = "__msl_shuffle";
inline constexpr llvm::StringLiteral fence = "__msl_fence";

}  // namespace lane_operation

/// Empty for anything but a direct call.
inline llvm::StringRef callee_of(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  const llvm::Function* callee =
      call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr ? callee->getName() : "";
}

inline bool is_reduction(llvm::StringRef name) {
  return name.starts_with("__msl_reduce_");
}
inline bool is_scan(llvm::StringRef name) {
  return name.starts_with("__msl_scan_");
}

/// A call's arguments, or any other instruction's operands.
inline llvm::User::const_op_range inputs_of(const llvm::Instruction& user) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&user);
  return call != nullptr ? call->args() : user.operands();
}

/// The metadata of a private array that has room for all lanes, and of one in
/// which their elements are side by side.
inline constexpr llvm::StringLiteral widened_metadata = "msl.widened";
inline constexpr llvm::StringLiteral interleaved_metadata = "msl.interleaved";

}  // namespace metalloid::compiler::cpu
