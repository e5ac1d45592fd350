#pragma once

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <array>

namespace metalloid::compiler::cuda {

class LaunchFacts;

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
void split_matrix_products(llvm::Module& module);
void join_matrix_products(llvm::Module& module);
void load_whole_matrices(llvm::Module& module);
void convert_directly(llvm::Module& module, bool has_bfloats);
void scalarise_short_vectors(llvm::Module& module);
void isolate_stored_values(llvm::Module& module);
void convert_small_integers(llvm::Module& module);
void merge_accesses(llvm::Module& module, LaunchFacts& facts);

/// `most` is the variant's. With zeros, it only notes whether it would gain.
void fuse_groups(llvm::Module& module, LaunchFacts& facts,
                 std::array<uint8_t, 3> most);
void widen_accesses(llvm::Module& module);
void drop_idle_syncs(llvm::Module& module);
void select_array_elements(llvm::Module& module);
void load_windows(llvm::Module& module);

/// Gives the bytes of dynamic threadgroup memory that it has taken. With the
/// kernel's variables they stay within `room_bytes`.
uint64_t pipeline_copies(llvm::Module& module, uint64_t room_bytes);
void pad_tiles(llvm::Module& module, size_t threads);
void load_ahead(llvm::Module& module);
void test_alignment(llvm::Module& module);

/// `void (i32 x, i32 y)`, at the start of a kernel whose groups are fused: how
/// far the block's own group is from its position in the hardware's grid. The
/// discriminator of an access's line says how much further its member is.
inline constexpr llvm::StringLiteral group_shift = "__msl_group_shift";
inline constexpr unsigned member_bits_per_axis = 2;

/// One that all the threads of a block come to together.
inline bool is_group_barrier(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && call->getCalledOperand()->getName() ==
                                "llvm.nvvm.barrier.cta.sync.aligned.all";
}

/// Its value follows from its operands', in any thread and at any time.
inline bool is_arithmetic(const llvm::Instruction& instruction) {
  return llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::CmpInst,
                   llvm::SelectInst, llvm::GetElementPtrInst,
                   llvm::ExtractElementInst, llvm::InsertElementInst,
                   llvm::ShuffleVectorInst, llvm::FreezeInst,
                   llvm::MinMaxIntrinsic, llvm::SaturatingInst>(instruction);
}

}  // namespace metalloid::compiler::cuda
