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
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/cuda/passes.h"
#include "compiler/passes/function_analyses.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

/// An array beyond this cannot fit in a thread's registers.
constexpr uint64_t max_array_bytes = 1024;
constexpr uint64_t max_unrolled_instructions = 8192;

/// LLVM's time to unroll one loop grows with the number of the others.
constexpr size_t max_loops = 256;

class ArrayLoops {
 public:
  explicit ArrayLoops(llvm::Function& function) : analyses_(function) {}

  void mark() {
    const auto all = analyses_.loops.getLoopsInPreorder();
    if (all.size() > max_loops) {
      llvm::for_each(all, std::mem_fn(&llvm::Loop::setLoopAlreadyUnrolled));
      return;
    }
    for (llvm::Loop* loop : analyses_.loops) {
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
        analyses_.evolution.getSCEV(address), [&](const llvm::SCEV* part) {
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
      size += analyses_.loops.getLoopFor(block) == &loop ? block->size() : 0;
      for (llvm::Instruction& each : *block) {
        indexes_array =
            indexes_array || (llvm::isa<llvm::GetElementPtrInst>(each) &&
                              steps_through_array(&each, loop));
      }
    }
    const uint64_t unrolled =
        size * analyses_.evolution.getSmallConstantTripCount(&loop);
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

  FunctionAnalyses analyses_;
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
