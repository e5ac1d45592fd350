// A thread's array stays in registers only if every index is a constant. So a
// short loop that indexes one is unrolled, whatever LLVM thinks of its size.
//
//   %sum = getelementptr float, ptr %sums, i32 %i
//   ...
//   br i1 %is_below_8, label %loop, label %end
//
// becomes
//
//   br i1 %is_below_8, label %loop, label %end, !llvm.loop !{"...unroll.full"}
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

/// An array beyond this cannot fit in a thread's registers.
constexpr uint64_t max_array_bytes = 1024;
constexpr uint64_t max_unrolled_instructions = 8192;

class ArrayLoops {
 public:
  explicit ArrayLoops(llvm::Function& function)
      : library_facts_(function.getParent()->getTargetTriple()),
        library_(library_facts_),
        assumptions_(function),
        dominators_(function),
        loops_(dominators_),
        evolution_(function, library_, assumptions_, dominators_, loops_) {}

  void mark() {
    for (llvm::Loop* loop : loops_) {
      mark(*loop);
    }
  }

 private:
  /// Whether it is an address in a small array that moves with the loop.
  bool steps_through_array(llvm::Value* address, const llvm::Loop& loop) {
    const auto* array =
        llvm::dyn_cast<llvm::AllocaInst>(llvm::getUnderlyingObject(address, 0));
    if (array == nullptr || !array->isStaticAlloca() ||
        array->getDataLayout().getTypeAllocSize(array->getAllocatedType()) >
            max_array_bytes) {
      return false;
    }
    return llvm::SCEVExprContains(
        evolution_.getSCEV(address), [&](const llvm::SCEV* part) {
          const auto* counter = llvm::dyn_cast<llvm::SCEVAddRecExpr>(part);
          return counter != nullptr && counter->getLoop() == &loop;
        });
  }

  /// Gives the instructions that the loop will have.
  uint64_t mark(llvm::Loop& loop) {
    uint64_t size = 0;
    bool indexes_array = false;
    for (llvm::Loop* inner : loop) {
      size += mark(*inner);
    }
    for (llvm::BasicBlock* block : loop.blocks()) {
      size += loops_.getLoopFor(block) == &loop ? block->size() : 0;
      for (llvm::Instruction& each : *block) {
        indexes_array =
            indexes_array || (llvm::isa<llvm::GetElementPtrInst>(each) &&
                              steps_through_array(&each, loop));
      }
    }
    const uint64_t unrolled =
        size * evolution_.getSmallConstantTripCount(&loop);
    if (!indexes_array || unrolled == 0 ||
        unrolled > max_unrolled_instructions) {
      return size;
    }
    if (llvm::hasUnrollTransformation(&loop) == llvm::TM_Unspecified) {
      llvm::LLVMContext& context = loop.getHeader()->getContext();
      loop.setLoopID(llvm::makePostTransformationMetadata(
          context, loop.getLoopID(), {},
          {llvm::MDNode::get(context, llvm::MDString::get(
                                          context, "llvm.loop.unroll.full"))}));
    }
    return unrolled;
  }

  llvm::TargetLibraryInfoImpl library_facts_;
  llvm::TargetLibraryInfo library_;
  llvm::AssumptionCache assumptions_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  llvm::ScalarEvolution evolution_;
};

const NamedPass array_loops_pass("unroll-array-loops", unroll_array_loops);

}  // namespace

void unroll_array_loops(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) {
      ArrayLoops(function).mark();
    }
  }
}

}  // namespace metalloid::compiler::cuda
