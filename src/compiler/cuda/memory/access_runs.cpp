#include "compiler/cuda/memory/access_runs.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

#include <map>

#include "compiler/cuda/memory/addresses.h"

namespace metalloid::compiler::cuda {
namespace {

constexpr int64_t widest_bytes = 16;

struct Access {
  llvm::Instruction* instruction;
  size_t position;
  int64_t offset_bytes;
  int64_t wrapping_bytes;
  int64_t size_bytes;
};

using AlignmentOf = llvm::function_ref<int64_t(llvm::Instruction*)>;

/// The widest run that starts with the first of these.
AccessRun first_run(llvm::ArrayRef<Access> accesses, AlignmentOf alignment_of,
                    bool is_proved) {
  const Access& first = accesses[0];
  const int64_t most = std::min(widest_bytes, alignment_of(first.instruction));
  AccessRun run = {.is_proved = is_proved};
  size_t count = 0;
  int64_t end = 0;
  for (const Access& access : accesses) {
    const int64_t offset = access.offset_bytes - first.offset_bytes;
    const int64_t wrapping = access.wrapping_bytes - first.wrapping_bytes;
    if (offset > end || offset >= most || wrapping < 0 ||
        wrapping > (is_proved ? offset : 0)) {
      break;
    }
    end = std::max(end, offset + access.size_bytes);
    run.members.push_back({access.instruction, offset, access.position});
    if (run.members.size() == 1 || (end <= most && llvm::isPowerOf2_64(end))) {
      count = run.members.size();
      run.width =
          llvm::Align(std::min<uint64_t>(most, llvm::bit_floor<uint64_t>(end)));
    }
  }
  run.members.truncate(count);
  return run;
}

bool is_plain_access(const llvm::Instruction& instruction) {
  const llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction);
  if (address == nullptr || instruction.isVolatile() ||
      instruction.isAtomic()) {
    return false;
  }
  // Instructions take host values as operands, at no cost.
  const llvm::Value* object = llvm::getUnderlyingObject(address);
  const auto* argument = llvm::dyn_cast<llvm::Argument>(object);
  return !llvm::isa<llvm::AllocaInst>(object) &&
         (argument == nullptr || !argument->hasByValAttr());
}

std::vector<AccessRun> runs_in(const BlockChain& chain,
                               AlignmentOf alignment_of, bool is_proved) {
  const llvm::DataLayout& layout = chain[0]->getDataLayout();
  std::map<std::vector<uintptr_t>, size_t> numbers;
  std::vector<std::vector<Access>> families;
  size_t position = 0;
  size_t barriers = 0;
  for (llvm::BasicBlock* block : chain) {
    for (llvm::Instruction& instruction : *block) {
      if (llvm::isa<llvm::CallInst>(instruction) &&
          instruction.mayWriteToMemory()) {
        ++barriers;
      }
      if (!is_plain_access(instruction)) {
        continue;
      }
      llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction);
      Address address(pointer, layout);
      // No run of memory that changes can span a barrier.
      address.shape.insert(
          address.shape.end(),
          {instruction.getOpcode(), is_unchanging(pointer) ? 0 : barriers});
      const size_t number =
          numbers.try_emplace(address.shape, numbers.size()).first->second;
      families.resize(numbers.size());
      const auto size_bytes = static_cast<int64_t>(
          layout.getTypeStoreSize(llvm::getLoadStoreType(&instruction)));
      if (size_bytes != 0) {
        families[number].push_back({&instruction, position++,
                                    address.offset_bytes,
                                    address.wrapping_bytes, size_bytes});
      }
    }
  }

  std::vector<AccessRun> runs;
  for (std::vector<Access>& family : families) {
    std::ranges::stable_sort(family, {}, &Access::offset_bytes);
    for (llvm::ArrayRef<Access> rest = family; !rest.empty();) {
      runs.push_back(first_run(rest, alignment_of, is_proved));
      rest = rest.drop_front(runs.back().members.size());
    }
  }
  return runs;
}

}  // namespace

std::vector<BlockChain> chains_of(llvm::Function& function) {
  const llvm::DominatorTree dominators(function);
  const llvm::PostDominatorTree post_dominators(function);
  const llvm::LoopInfo loops(dominators);
  llvm::ReversePostOrderTraversal<llvm::Function*> order(&function);
  const bool has_unseen_loops =
      llvm::containsIrreducibleCFG<const llvm::BasicBlock*>(order, loops);
  std::vector<BlockChain> chains;
  llvm::DenseMap<const llvm::BasicBlock*, size_t> chain_of;
  for (llvm::BasicBlock* block : order) {
    const llvm::DomTreeNode* above = dominators[block]->getIDom();
    const llvm::BasicBlock* last =
        above != nullptr ? above->getBlock() : nullptr;
    const bool follows = last != nullptr && !has_unseen_loops &&
                         loops.getLoopFor(last) == loops.getLoopFor(block) &&
                         post_dominators.dominates(block, last) &&
                         chains[chain_of[last]].back() == last;
    const size_t number = follows ? chain_of[last] : chains.size();
    chains.resize(std::max(chains.size(), number + 1));
    chains[number].push_back(block);
    chain_of[block] = number;
  }
  return chains;
}

std::vector<AccessRun> find_runs(const BlockChain& chain,
                                 const TrailingZeros& zeros) {
  return runs_in(
      chain,
      [&](llvm::Instruction* access) {
        return int64_t{1} << zeros.of(llvm::getLoadStorePointerOperand(access));
      },
      true);
}

std::vector<AccessRun> find_declared_runs(const BlockChain& chain) {
  return runs_in(
      chain,
      [](llvm::Instruction* access) {
        return static_cast<int64_t>(
            llvm::getLoadStoreAlignment(access).value());
      },
      false);
}

std::vector<AccessRun> find_unaligned_runs(const BlockChain& chain) {
  return runs_in(
      chain, [](llvm::Instruction* /*access*/) { return widest_bytes; }, false);
}

}  // namespace metalloid::compiler::cuda
