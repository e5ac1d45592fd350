// `ldmatrix` loads up to four matrices from threadgroup memory, transposed or
// not, if each row starts on a multiple of 16 bytes. Lane n gives the address
// of row n % 8 of matrix n / 8.
//
//   call i32 @__msl_matrix_load_16(i32 -1, ptr %corner, i64 24, i32 1)
//
// becomes
//
//   %row = getelementptr i16, ptr addrspace(3) %corner, i64 (24 * (lane % 8))
//   call i32 @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.trans.b16(%row)
//
// The loads that make up one operand of an `mma` become one instruction, whose
// results are then in the neighbouring registers that `mma` needs.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/cuda/matrices/operands.h"
#include "compiler/cuda/memory/addresses.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/trailing_zeros.h"
#include "compiler/passes/function_analyses.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

/// How far a load may move, which also bounds the time that this takes.
constexpr size_t max_hoist_distance = 2000;

/// The loads for one instruction.
struct Batch {
  llvm::SmallVector<llvm::CallInst*, 4> loads;
  llvm::CallInst* earliest = nullptr;

  /// From the corner of the earliest.
  llvm::SmallVector<int64_t, 4> offsets_bytes;
};

/// All lanes run this block, so a barrier among them orders only its own
/// stores.
bool may_hoist(const llvm::Instruction& load, const llvm::Instruction& to) {
  size_t distance = 0;
  for (const llvm::Instruction* passed = &to; passed != &load;
       passed = passed->getNextNode()) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(passed);
    const bool is_harmless =
        !passed->mayWriteToMemory() || is_matrix_load(passed) ||
        (call != nullptr &&
         call->getIntrinsicID() == llvm::Intrinsic::nvvm_bar_warp_sync);
    if (!is_harmless || ++distance > max_hoist_distance) {
      return false;
    }
  }
  return true;
}

class Batcher {
 public:
  Batcher(llvm::Function& kernel, llvm::ArrayRef<llvm::CallInst*> loads)
      : analyses_(kernel), unbatched_(loads.begin(), loads.end()) {
    for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call != nullptr && call->getCalledOperand()->getName().starts_with(
                                 "llvm.nvvm.mma.m16n8k")) {
        // The left operand, the right one of half its size, and four sums.
        const unsigned right_count = (call->arg_size() - 4) / 3;
        batch_operand(*call, 0, 2 * right_count);
        batch_operand(*call, 2 * right_count, right_count);
      }
    }
    for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
      auto* load = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (unbatched_.contains(load)) {
        batches.push_back({{load}, load, {0}});
      }
    }
    pair_up(1);
    pair_up(2);
  }

  std::vector<Batch> batches;

 private:
  std::optional<Batch> batch_of(llvm::ArrayRef<llvm::CallInst*> loads) {
    Batch batch = {llvm::to_vector<4>(loads), loads[0]};
    for (llvm::CallInst* load : loads) {
      if (load->getParent() != loads[0]->getParent()) {
        return std::nullopt;
      }
      batch.earliest =
          load->comesBefore(batch.earliest) ? load : batch.earliest;
    }
    llvm::ScalarEvolution& evolution = analyses_.evolution;
    for (const llvm::CallInst* load : loads) {
      const auto offset = evolution.computeConstantDifference(
          evolution.getSCEV(load->getArgOperand(1)),
          evolution.getSCEV(batch.earliest->getArgOperand(1)));
      if (!offset || !may_hoist(*load, *batch.earliest) ||
          load->getArgOperand(2) != batch.earliest->getArgOperand(2) ||
          load->getArgOperand(3) != batch.earliest->getArgOperand(3)) {
        return std::nullopt;
      }
      batch.offsets_bytes.push_back(offset->getSExtValue());
    }
    return batch;
  }

  void batch_operand(const llvm::CallInst& product, unsigned first,
                     unsigned count) {
    llvm::SmallVector<llvm::CallInst*, 4> loads;
    for (unsigned index = first; index < first + count; ++index) {
      llvm::Value* word = product.getArgOperand(index);
      while (auto* cast = llvm::dyn_cast<llvm::BitCastInst>(word)) {
        word = cast->getOperand(0);
      }
      auto* load = llvm::dyn_cast<llvm::CallInst>(word);
      if (unbatched_.contains(load) && !llvm::is_contained(loads, load)) {
        loads.push_back(load);
      } else if (!llvm::isa<llvm::UndefValue>(word)) {
        return;
      }
    }
    if (loads.empty() || loads.size() == 3) {
      return;
    }
    if (std::optional<Batch> batch = batch_of(loads)) {
      for (llvm::CallInst* load : loads) {
        unbatched_.erase(load);
      }
      batches.push_back(std::move(*batch));
    }
  }

  /// Joins each batch of this size to one of the last few before it.
  void pair_up(size_t size) {
    llvm::SmallVector<Batch*> waiting;
    for (Batch& batch : batches) {
      if (batch.loads.size() != size) {
        continue;
      }
      auto* partner = llvm::find_if(waiting, [&](const Batch* earlier) {
        auto loads = earlier->loads;
        loads.append(batch.loads);
        std::optional<Batch> both = batch_of(loads);
        batch = both.value_or(batch);
        return both.has_value();
      });
      if (partner != waiting.end()) {
        (*partner)->loads.clear();
        waiting.erase(partner);
        continue;
      }
      if (waiting.size() == 4) {
        waiting.erase(waiting.begin());
      }
      waiting.push_back(&batch);
    }
    llvm::erase_if(batches,
                   [](const Batch& each) { return each.loads.empty(); });
  }

  FunctionAnalyses analyses_;
  llvm::SmallPtrSet<llvm::CallInst*, 32> unbatched_;
};

llvm::Intrinsic::ID ldmatrix_for(size_t count, bool is_transposed) {
  using namespace llvm::Intrinsic;
  if (count == 1) {
    return is_transposed ? nvvm_ldmatrix_sync_aligned_m8n8_x1_trans_b16
                         : nvvm_ldmatrix_sync_aligned_m8n8_x1_b16;
  }
  if (count == 2) {
    return is_transposed ? nvvm_ldmatrix_sync_aligned_m8n8_x2_trans_b16
                         : nvvm_ldmatrix_sync_aligned_m8n8_x2_b16;
  }
  return is_transposed ? nvvm_ldmatrix_sync_aligned_m8n8_x4_trans_b16
                       : nvvm_ldmatrix_sync_aligned_m8n8_x4_b16;
}

void use_ldmatrix(const Batch& batch) {
  const llvm::CallInst& first = *batch.earliest;
  const size_t count = batch.loads.size();
  llvm::IRBuilder<> builder(batch.earliest);
  llvm::Type* word = builder.getInt32Ty();
  llvm::Value* thread =
      builder.CreateIntrinsic(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x, {});
  llvm::Value* matrix =
      builder.CreateAnd(builder.CreateLShr(thread, 3), count - 1);
  llvm::Value* offset =
      llvm::ConstantInt::getSigned(word, batch.offsets_bytes[0]);
  for (size_t index = 1; index < count; ++index) {
    offset = builder.CreateSelect(
        builder.CreateICmpEQ(matrix, builder.getInt32(index)),
        llvm::ConstantInt::getSigned(word, batch.offsets_bytes[index]), offset);
  }
  llvm::Value* pitch_bytes =
      builder.CreateShl(builder.CreateTrunc(first.getArgOperand(2), word), 1);
  offset = builder.CreateAdd(
      builder.CreateMul(builder.CreateAnd(thread, 7), pitch_bytes), offset);
  llvm::Type* pointer = builder.getPtrTy(threadgroup_space);
  llvm::Value* row = builder.CreatePtrAdd(
      builder.CreateAddrSpaceCast(first.getArgOperand(1), pointer), offset);

  builder.CreateIntrinsic(llvm::Intrinsic::nvvm_bar_warp_sync,
                          {first.getArgOperand(0)});
  llvm::Value* results = builder.CreateIntrinsic(
      ldmatrix_for(
          count,
          !llvm::cast<llvm::Constant>(first.getArgOperand(3))->isNullValue()),
      {pointer}, {row});
  for (unsigned index = 0; index < count; ++index) {
    batch.loads[index]->replaceAllUsesWith(
        count == 1 ? results : builder.CreateExtractValue(results, index));
  }
  for (llvm::CallInst* load : batch.loads) {
    load->eraseFromParent();
  }
}

const NamedPass whole_matrices_pass("load-whole-matrices", load_whole_matrices);

}  // namespace

void load_whole_matrices(llvm::Module& module) {
  auto loads = calls_of(module, narrow_load);
  // Those that were loaded again transposed.
  llvm::erase_if(loads, [](llvm::CallInst* load) {
    const bool is_unused = load->use_empty();
    if (is_unused) {
      load->eraseFromParent();
    }
    return is_unused;
  });
  if (loads.empty()) {
    return;
  }
  llvm::Function& kernel = *loads[0]->getFunction();
  const TrailingZeros zeros(kernel);
  llvm::erase_if(loads, [&](const llvm::CallInst* load) {
    return !llvm::isa<llvm::ConstantInt>(load->getArgOperand(3)) ||
           !is_in_threadgroup(load->getArgOperand(1)) ||
           zeros.of(load->getArgOperand(1)) < 4 ||
           zeros.of(load->getArgOperand(2)) < 3;
  });
  const std::vector<Batch> batches = Batcher(kernel, loads).batches;
  llvm::for_each(batches, use_ldmatrix);
}

}  // namespace metalloid::compiler::cuda
