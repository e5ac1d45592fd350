// MSL multiplies 8x8 matrices, and one `mma` multiplies 16x16 by 16x8. So two
// products that follow each other in one sum are joined, and then two that have
// the same right operand.
//
//   %p = call @__msl_cuda_half_product(%a0, %b0, %c)
//   %q = call @__msl_cuda_half_product(%a1, %b0, %d)
//   %r = call @__msl_cuda_half_product(%a2, %b1, %p)
//   %s = call @__msl_cuda_half_product(%a3, %b1, %q)
//
// becomes
//
//   %rs = call @llvm.nvvm.mma.m16n8k16(%a0, %a1, %a2, %a3, %b0, %b1, %c, %d)
//
// The earlier of two moves down to the later, within a block.
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>

#include <map>

#include "compiler/cuda/matrices/mma.h"
#include "compiler/cuda/matrices/operands.h"
#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

/// How far a product may move, which also bounds the time that this takes.
constexpr size_t max_distance = 2000;

llvm::SmallVector<Chain> chains_in(llvm::BasicBlock& block,
                                   llvm::StringRef name) {
  llvm::SmallVector<Chain> chains;
  llvm::DenseMap<llvm::Value*, size_t> open;
  for (llvm::Instruction& instruction : block) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call == nullptr || call->getCalledOperand()->getName() != name) {
      continue;
    }
    llvm::Value* sums = call->getArgOperand(2);
    Chain chain;
    if (open.contains(sums) && sums->hasOneUse()) {
      std::swap(chain, chains[open[sums]]);
    } else {
      open[call] = chains.size();
    }
    chain.push_back(call);
    chains.push_back(std::move(chain));
  }
  llvm::erase_if(chains, [](const Chain& chain) { return chain.empty(); });
  return chains;
}

/// Moves what depends on `earlier` below `later`, if that is mere arithmetic.
bool clear_the_way(llvm::Instruction& earlier, llvm::Instruction& later) {
  llvm::SmallSetVector<llvm::Value*, 8> dependent;
  dependent.insert(&earlier);
  const auto depends = [&](const llvm::Instruction& instruction) {
    return llvm::any_of(instruction.operands(), [&](llvm::Value* operand) {
      return dependent.contains(operand);
    });
  };
  size_t distance = 0;
  for (llvm::Instruction* between = earlier.getNextNode(); between != &later;
       between = between->getNextNode()) {
    if (++distance > max_distance) {
      return false;
    }
    if (depends(*between)) {
      if (llvm::isa<llvm::CallInst>(between) ||
          between->mayReadOrWriteMemory()) {
        return false;
      }
      dependent.insert(between);
    }
  }
  if (depends(later)) {
    return false;
  }
  for (llvm::Value* each : llvm::reverse(llvm::drop_begin(dependent))) {
    llvm::cast<llvm::Instruction>(each)->moveAfter(&later);
  }
  return true;
}

void join_in(llvm::BasicBlock& block, llvm::StringRef name) {
  using RightOperands = std::pair<llvm::Value*, llvm::Value*>;
  llvm::SmallVector<Chain> chains = chains_in(block, name);
  std::map<RightOperands, Chain*> waiting;
  for (Chain& chain : chains) {
    Chain*& earlier =
        waiting[{chain[0]->getArgOperand(1),
                 chain.size() == 2 ? chain[1]->getArgOperand(1) : nullptr}];
    if (earlier != nullptr && clear_the_way(*earlier->back(), *chain.back())) {
      emit_mma({std::exchange(*earlier, {}), std::exchange(chain, {})});
      earlier = nullptr;
    } else {
      earlier = &chain;
    }
  }
  for (const Chain& chain : chains) {
    if (!chain.empty()) {
      emit_mma(chain);
    }
  }
}

const NamedPass join_pass("join-matrix-products", join_matrix_products);

}  // namespace

void join_matrix_products(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::BasicBlock& block : function) {
      for (const llvm::StringRef name :
           {half_product, bfloat_product, bfloat_terms_product,
            tf32_terms_product}) {
        join_in(block, name);
      }
    }
  }
}

}  // namespace metalloid::compiler::cuda
