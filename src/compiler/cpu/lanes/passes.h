#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <array>
#include <cstdint>

#include "compiler/cpu/vector/calls.h"
#include "compiler/cpu/vector/runs.h"
#include "compiler/passes/kernel.h"

/// The passes that prepare one thread's code for the vectoriser. Each has a
/// file of its own, and pipeline.cpp gives their order.
namespace metalloid::compiler::cpu {

/// How the lanes of a vector are laid over the grid.
struct Numbering {
  unsigned width = 32;

  /// If neither of the next two is set, a vector lies in one row, from a
  /// multiple of its width.
  std::array<uint16_t, 3> group_size{};
  bool is_computed = false;

  /// Positions need more than 32 bits.
  bool is_wide = false;
};

/// A longer copy stays a call.
inline constexpr uint64_t max_split_bytes = 256;

void drop_lane_masks(llvm::Module& module);
void lower_matrices(llvm::Module& module);
void number_lanes(llvm::Module& module, const Numbering& numbering);

/// Says whether it has marked any.
bool mark_short_loops(llvm::Module& module);
void split_values(llvm::Module& module);

/// Lowers the guards that the vectoriser does not take. `is_uniform` judges a
/// value on which that is not evident.
void keep_guards(llvm::Module& module, const Arguments& arguments,
                 llvm::function_ref<bool(const llvm::Value*)> is_uniform);
void split_accesses(llvm::Module& module);
void flatten_addresses(llvm::Module& module);
void interleave_arrays(llvm::Module& module, unsigned width);
void store_factors(llvm::Module& module);

inline llvm::Function& kernel_of(llvm::Module& module) {
  return *module.getFunction(kernel_symbol);
}

/// The instructions of the kernel, in a list that outlives changes to it.
std::vector<llvm::Instruction*> instructions_of(llvm::Module& module);

/// Calls a function with no side effect, which it declares if need be.
llvm::CallInst* call_pure(llvm::IRBuilderBase& builder, llvm::StringRef name,
                          llvm::Type* result,
                          llvm::ArrayRef<llvm::Value*> arguments);

/// The thread's place in its vector.
llvm::Value* vector_lane(llvm::IRBuilderBase& builder, unsigned width);

/// Adds a barrier among the lanes. It costs nothing, but no pass moves an
/// access past it, or copies its block.
void order_memory(llvm::IRBuilderBase& builder);

void replace_and_erase(llvm::Instruction& old, llvm::Value* value);

}  // namespace metalloid::compiler::cpu
