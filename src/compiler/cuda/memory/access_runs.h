#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/Alignment.h>

#include <vector>

#include "compiler/cuda/trailing_zeros.h"

namespace metalloid::compiler::cuda {

/// Blocks that always run together, in their order.
using BlockChain = llvm::SmallVector<llvm::BasicBlock*, 2>;

/// Each block that can be reached is in one.
std::vector<BlockChain> chains_of(llvm::Function& function);

/// Loads, or stores, of one chain that together fill 2, 4, 8 or 16 bytes.
struct AccessRun {
  struct Member {
    llvm::Instruction* access;
    int64_t offset_bytes;

    /// Its place among the chain's accesses.
    size_t position;
  };

  /// By rising offset, from 0.
  llvm::SmallVector<Member, 4> members;
  llvm::Align width;

  /// Its first address is sure to be a multiple of that.
  bool is_proved = false;

  llvm::Value* address() const {
    return llvm::getLoadStorePointerOperand(members[0].access);
  }
};

/// The widest runs whose first address, by `zeros`, is a multiple of their
/// width. One may have a single member.
std::vector<AccessRun> find_runs(const BlockChain& chain,
                                 const TrailingZeros& zeros);

/// The same, where the first member's type or nothing at all says so.
std::vector<AccessRun> find_declared_runs(const BlockChain& chain);
std::vector<AccessRun> find_unaligned_runs(const BlockChain& chain);

/// On an access whose alignment is certain, though its address does not show
/// it.
inline constexpr llvm::StringLiteral proved_alignment = "msl.aligned";

/// Makes the members one access, or failing that states their alignment.
void merge_run(const AccessRun& run);

/// Loads a run's bytes from an address, as words.
using WordLoader = llvm::function_ref<llvm::SmallVector<llvm::Value*, 4>(
    llvm::IRBuilder<>&, llvm::Value*)>;

/// Replaces loads of unchanging memory by parts of those words, if each can be.
void merge_loads_with(const AccessRun& run, WordLoader load_words);

void state_alignment(llvm::Instruction& access, llvm::Align alignment);

}  // namespace metalloid::compiler::cuda
