// Chooses the loops to unroll. A short one is, since its accesses can then be
// made as one run, and its shuffles are constant. A long one is not, whatever
// its pragma says: a thread's variables do not fit in registers anyway, when
// each takes 32 lanes, and an array that stays in memory costs no more.
//
//   br i1 %is_below_4, label %loop, label %end
//   =>
//   br i1 %is_below_4, label %loop, label %end, !llvm.loop !{"...unroll.full"}
#include "compiler/cpu/lanes/passes.h"
#include "compiler/passes/function_analyses.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

// Of the scalar instructions that it comes to, less its addresses.
constexpr uint64_t max_innermost_length = 400;
constexpr uint64_t max_outer_length = 200;
constexpr uint64_t max_length_for_pointers = 4000;
constexpr uint64_t max_turns = 32;

// LLVM unrolls no further where it knows only a bound.
constexpr uint64_t max_uncertain_tests = 8;

// For a loop that may have a number of turns once an outer one is unrolled.
constexpr uint64_t guessed_turns = 4;

// LLVM's time to unroll one loop grows with the number of the others.
constexpr size_t max_loops = 400;

uint64_t length_of(const llvm::BasicBlock& block) {
  uint64_t length = 0;
  for (const llvm::Instruction& each : block) {
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(
        llvm::isa<llvm::StoreInst>(each) ? each.getOperand(0)->getType()
                                         : each.getType());
    if (!llvm::isa<llvm::PHINode, llvm::GetElementPtrInst, llvm::ZExtInst,
                   llvm::SExtInst, llvm::BranchInst, llvm::InsertElementInst,
                   llvm::ExtractElementInst, llvm::ExtractValueInst,
                   llvm::ShuffleVectorInst>(each)) {
      length += vector != nullptr ? vector->getNumElements() : 1;
    }
  }
  return length;
}

/// A pointer that stays in a private array has neither a shape nor known
/// bounds.
bool keeps_pointers(const llvm::Loop& loop) {
  return llvm::any_of(loop.blocks(), [](const llvm::BasicBlock* block) {
    return llvm::any_of(*block, [](const llvm::Instruction& each) {
      const llvm::Value* address = llvm::getLoadStorePointerOperand(&each);
      return address != nullptr &&
             llvm::getLoadStoreType(&each)->isPointerTy() &&
             llvm::isa<llvm::AllocaInst>(root_of(address));
    });
  });
}

class ShortLoops {
 public:
  explicit ShortLoops(llvm::Function& function)
      : analyses_(function),
        are_few_(analyses_.loops.getLoopsInPreorder().size() <= max_loops) {}

  bool mark() {
    for (llvm::Loop* loop : analyses_.loops) {
      mark(*loop);
    }
    return has_marked_;
  }

 private:
  uint64_t turns_of(const llvm::Loop& loop) {
    llvm::SmallVector<llvm::BasicBlock*> exiting;
    loop.getExitingBlocks(exiting);
    uint64_t turns = 0;
    for (const llvm::BasicBlock* block : exiting) {
      const uint64_t own =
          analyses_.evolution.getSmallConstantTripCount(&loop, block);
      turns = turns == 0 || (own != 0 && own < turns) ? own : turns;
    }
    return turns;
  }

  /// Gives the length that the loop will have.
  uint64_t mark(llvm::Loop& loop) {
    uint64_t length = 0;
    for (llvm::Loop* inner : loop) {
      length += mark(*inner);
    }
    for (const llvm::BasicBlock* block : loop.blocks()) {
      length +=
          analyses_.loops.getLoopFor(block) == &loop ? length_of(*block) : 0;
    }
    const bool has_pointers = keeps_pointers(loop);
    const uint64_t known_tests = are_few_ ? turns_of(loop) : 0;
    const uint64_t most_tests =
        analyses_.evolution.getSmallConstantMaxTripCount(&loop);
    const uint64_t tests =
        known_tests == 0 && has_pointers && most_tests <= max_uncertain_tests
            ? most_tests
            : known_tests;
    const uint64_t turns =
        tests > 1 && !loop.isRotatedForm() ? tests - 1 : tests;
    const bool is_first_look =
        !llvm::getBooleanLoopAttribute(&loop, "msl.loop.seen");
    const uint64_t limit = has_pointers ? max_length_for_pointers
                           : loop.isInnermost() && is_first_look
                               ? max_innermost_length
                               : max_outer_length;
    const bool is_short = tests != 0 && turns <= max_turns &&
                          (turns == 1 || length * turns <= limit);
    llvm::LLVMContext& context = loop.getHeader()->getContext();
    const auto word = [&](llvm::StringRef text) {
      return llvm::MDNode::get(context, llvm::MDString::get(context, text));
    };
    llvm::MDNode* id = llvm::MDNode::getDistinct(
        context, {nullptr, word("msl.loop.seen"),
                  word(!is_short          ? "llvm.loop.unroll.disable"
                       : known_tests != 0 ? "llvm.loop.unroll.full"
                                          : "llvm.loop.unroll.enable")});
    id->replaceOperandWith(0, id);
    loop.setLoopID(id);
    has_marked_ |= is_short;
    return is_short     ? length * turns
           : tests == 0 ? length * guessed_turns
                        : length;
  }

  FunctionAnalyses analyses_;
  bool are_few_;
  bool has_marked_ = false;
};

const NamedPass short_loops_pass("mark-short-loops", [](llvm::Module& module) {
  mark_short_loops(module);
});

}  // namespace

bool mark_short_loops(llvm::Module& module) {
  return ShortLoops(kernel_of(module)).mark();
}

}  // namespace metalloid::compiler::cpu
