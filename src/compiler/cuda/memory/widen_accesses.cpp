// What merge_accesses() may not suppose, a kernel can test: strides that lie in
// device memory, or the pointers of a launch that another framework makes.
// Where an inner loop's addresses would be round if those were, the loop is
// doubled, and a test before it chooses.
//
//   loop:
//     %row = getelementptr half, ptr %a, i64 (%i * %pitch)
//     load <4 x i32>, ptr %row, align 1
//
// becomes
//
//     br i1 (%a % 16 == 0 && %pitch % 8 == 0), label %loop, label %loop.narrow
//   loop:
//     load <4 x i32>, ptr %row, align 16
//   loop.narrow:
//     load <4 x i32>, ptr %row.narrow, align 1
//
// All threads choose alike, so the loop may hold barriers and SIMD operations.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/cuda/memory/access_runs.h"
#include "compiler/cuda/memory/addresses.h"
#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

/// The values that are the same in every thread of a launch.
class LaunchConstants {
 public:
  explicit LaunchConstants(llvm::Function& kernel) {
    for (const llvm::Instruction& instruction : llvm::instructions(kernel)) {
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
      const bool follows_operands =
          load != nullptr
              ? load->isSimple() && is_unchanging(load->getPointerOperand())
              : is_arithmetic(instruction);
      if (follows_operands &&
          llvm::all_of(instruction.operand_values(), [&](const auto* operand) {
            return llvm::isa<llvm::Constant>(operand) || contains(operand);
          })) {
        instructions_.insert(&instruction);
      }
    }
  }

  bool contains(const llvm::Value* value) const {
    return llvm::isa<llvm::Argument>(value) || instructions_.contains(value);
  }

 private:
  llvm::SmallPtrSet<const llvm::Value*, 32> instructions_;
};

/// What a loop would gain, and on what conditions.
struct Prospect {
  llvm::Loop* loop;
  Demands demands;
  std::vector<AccessRun> runs;
};

Prospect prospect_of(llvm::Loop& loop, const llvm::DominatorTree& dominators,
                     const TrailingZeros& known,
                     const TrailingZeros& supposed) {
  Prospect prospect = {&loop};
  const llvm::Instruction* test = loop.getLoopPreheader()->getTerminator();
  for (llvm::BasicBlock* block : loop.blocks()) {
    for (AccessRun& run : find_runs({block}, supposed)) {
      if (known.of(run.address()) >= llvm::Log2(run.width)) {
        continue;
      }
      const Demands demands =
          supposed.demands_of(run.address(), llvm::Log2(run.width), known);
      if (llvm::all_of(demands, [&](const auto& demand) {
            return dominators.dominates(demand.first, test);
          })) {
        for (const auto& [value, zeros] : demands) {
          prospect.demands[value] = std::max(prospect.demands[value], zeros);
        }
        prospect.runs.push_back(std::move(run));
      }
    }
  }
  return prospect;
}

llvm::Value* are_met(const Demands& demands, llvm::IRBuilder<>& builder) {
  llvm::Type* word = builder.getInt32Ty();
  llvm::Value* low_bits = builder.getInt32(0);
  for (const auto& [value, zeros] : demands) {
    llvm::Value* number = value->getType()->isPointerTy()
                              ? builder.CreatePtrToInt(value, word)
                              : builder.CreateZExtOrTrunc(value, word);
    low_bits = builder.CreateOr(builder.CreateAnd(number, (1U << zeros) - 1),
                                low_bits);
  }
  return builder.CreateIsNull(builder.CreateFreeze(low_bits));
}

/// The copy runs where the demands are not met.
void double_loop(const Prospect& prospect) {
  llvm::Loop& loop = *prospect.loop;
  llvm::BasicBlock* before = loop.getLoopPreheader();
  llvm::ValueToValueMapTy copy_of;
  llvm::SmallVector<llvm::BasicBlock*> copies;
  for (llvm::BasicBlock* block : loop.blocks()) {
    copies.push_back(
        llvm::CloneBasicBlock(block, copy_of, ".narrow", block->getParent()));
    copy_of[block] = copies.back();
  }
  llvm::remapInstructionsInBlocks(copies, copy_of);

  llvm::SmallVector<llvm::BasicBlock*> exits;
  loop.getUniqueExitBlocks(exits);
  for (llvm::BasicBlock* exit : exits) {
    for (llvm::PHINode& phi : exit->phis()) {
      for (const unsigned index : llvm::seq(phi.getNumIncomingValues())) {
        llvm::Value* value = phi.getIncomingValue(index);
        llvm::Value* copy = copy_of.lookup(value);
        phi.addIncoming(
            copy != nullptr ? copy : value,
            llvm::cast<llvm::BasicBlock>(copy_of[phi.getIncomingBlock(index)]));
      }
    }
  }

  before->getTerminator()->eraseFromParent();
  llvm::IRBuilder<> builder(before);
  builder.CreateCondBr(are_met(prospect.demands, builder), loop.getHeader(),
                       copies[0]);
}

void widen_in(llvm::Function& kernel) {
  llvm::DominatorTree dominators(kernel);
  llvm::LoopInfo loops(dominators);
  for (llvm::Loop* loop : loops) {
    llvm::simplifyLoop(loop, &dominators, &loops, nullptr, nullptr, nullptr,
                       false);
  }
  for (llvm::Loop* loop : loops) {
    llvm::formLCSSARecursively(*loop, dominators, &loops, nullptr);
  }

  const TrailingZeros known(kernel);
  const LaunchConstants constants(kernel);
  const TrailingZeros supposed(kernel, [&](const llvm::Value* value) {
    // One inside a loop would have two copies.
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    return constants.contains(value) &&
           (instruction == nullptr ||
            loops.getLoopFor(instruction->getParent()) == nullptr);
  });
  std::vector<Prospect> prospects;
  // Two copies of a whole nest cost more in registers than wide accesses gain.
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    if (loop->isInnermost() && loop->isLoopSimplifyForm()) {
      prospects.push_back(prospect_of(*loop, dominators, known, supposed));
    }
  }
  for (const Prospect& prospect : prospects) {
    if (!prospect.demands.empty()) {
      double_loop(prospect);
      llvm::for_each(prospect.runs, merge_run);
    }
  }
}

const NamedPass widen_pass("widen-accesses", widen_accesses);

}  // namespace

void widen_accesses(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.getCallingConv() == llvm::CallingConv::PTX_Kernel) {
      widen_in(function);
    }
  }
}

}  // namespace metalloid::compiler::cuda
