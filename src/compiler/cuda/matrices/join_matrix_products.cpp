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
#include <llvm/IR/IntrinsicsNVPTX.h>

#include <map>

#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

/// One call, or two of which the second adds to the first. They have 8 rows.
using Chain = llvm::SmallVector<llvm::CallInst*, 2>;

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

llvm::Intrinsic::ID instruction_for(bool is_half, size_t depth) {
  using namespace llvm::Intrinsic;
  if (is_half) {
    return depth == 2 ? nvvm_mma_m16n8k16_row_col_f32_f32
                      : nvvm_mma_m16n8k8_row_col_f32_f32;
  }
  return depth == 2 ? nvvm_mma_m16n8k16_row_col_bf16
                    : nvvm_mma_m16n8k8_row_col_bf16;
}

/// Replaces one chain, or two, at the end of the last. With one, the other 8
/// rows affect only themselves, and leaving them unset spares moves.
void emit_mma(llvm::ArrayRef<Chain> rows, bool is_half) {
  llvm::IRBuilder<> builder(rows.back().back());
  llvm::Type* pair_type = builder.getInt32Ty();
  if (is_half) {
    pair_type = llvm::FixedVectorType::get(builder.getHalfTy(), 2);
  }
  llvm::SmallVector<llvm::Value*> operands;
  const size_t depth = rows[0].size();
  for (size_t step = 0; step < depth; ++step) {
    for (size_t row = 0; row < 2; ++row) {
      operands.push_back(row < rows.size()
                             ? builder.CreateBitCast(
                                   rows[row][step]->getArgOperand(0), pair_type)
                             : llvm::UndefValue::get(pair_type));
    }
  }
  for (const llvm::CallInst* call : rows[0]) {
    operands.push_back(
        builder.CreateBitCast(call->getArgOperand(1), pair_type));
  }
  for (uint64_t index = 0; index < 4; ++index) {
    operands.push_back(
        index / 2 < rows.size()
            ? builder.CreateExtractElement(rows[index / 2][0]->getArgOperand(2),
                                           index % 2)
            : llvm::UndefValue::get(builder.getFloatTy()));
  }
  llvm::Value* results =
      builder.CreateIntrinsic(instruction_for(is_half, depth), operands);
  for (unsigned row = 0; row < rows.size(); ++row) {
    llvm::Value* sums = llvm::PoisonValue::get(rows[row].back()->getType());
    for (const unsigned column : {0, 1}) {
      sums = builder.CreateInsertElement(
          sums, builder.CreateExtractValue(results, 2 * row + column), column);
    }
    rows[row].back()->replaceAllUsesWith(sums);
  }
  for (const Chain& chain : rows) {
    for (llvm::CallInst* call : llvm::reverse(chain)) {
      call->eraseFromParent();
    }
  }
}

void join_in(llvm::BasicBlock& block, bool is_half) {
  using RightOperands = std::pair<llvm::Value*, llvm::Value*>;
  llvm::SmallVector<Chain> chains =
      chains_in(block, is_half ? half_product : bfloat_product);
  std::map<RightOperands, Chain*> waiting;
  for (Chain& chain : chains) {
    Chain*& earlier =
        waiting[{chain[0]->getArgOperand(1),
                 chain.size() == 2 ? chain[1]->getArgOperand(1) : nullptr}];
    if (earlier != nullptr && clear_the_way(*earlier->back(), *chain.back())) {
      emit_mma({std::exchange(*earlier, {}), std::exchange(chain, {})},
               is_half);
      earlier = nullptr;
    } else {
      earlier = &chain;
    }
  }
  for (const Chain& chain : chains) {
    if (!chain.empty()) {
      emit_mma(chain, is_half);
    }
  }
}

const NamedPass join_pass("join-matrix-products", join_matrix_products);

}  // namespace

void join_matrix_products(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::BasicBlock& block : function) {
      join_in(block, true);
      join_in(block, false);
    }
  }
}

}  // namespace metalloid::compiler::cuda
