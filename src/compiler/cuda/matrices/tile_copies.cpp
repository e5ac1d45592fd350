#include "compiler/cuda/matrices/tile_copies.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "compiler/cuda/fusion/guesses.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/trailing_zeros.h"
#include "compiler/passes/function_analyses.h"

namespace metalloid::compiler::cuda {
namespace {

class CopyFinder {
 public:
  CopyFinder(llvm::Loop& loop, FunctionAnalyses& analyses,
             const TrailingZeros& zeros)
      : loop_(loop), analyses_(analyses), zeros_(zeros) {}

  std::optional<CopyingLoop> find(const AccessesByVariable& accesses) {
    if (!find_shape()) {
      return std::nullopt;
    }
    for (const auto& [variable, all] : accesses) {
      add_tile(variable, all);
    }
    if (found_.copies.empty()) {
      return std::nullopt;
    }
    size_t writes = 0;
    for (llvm::BasicBlock* block : loop_.blocks()) {
      writes += llvm::count_if(*block, [](llvm::Instruction& each) {
        return llvm::any_of(pointers_accessed_by(each),
                            std::mem_fn(&AccessedPointer::writes));
      });
    }
    if (writes == found_.copies.size()) {
      found_.spare_barriers = barriers_;
    }
    return found_;
  }

 private:
  bool is_on_every_turn(const llvm::Instruction* instruction) const {
    return analyses_.dominators.dominates(instruction->getParent(),
                                          loop_.getLoopLatch());
  }

  std::optional<Recurrence> recurrence_of(llvm::Value* value) {
    llvm::ScalarEvolution& evolution = analyses_.evolution;
    const llvm::SCEV* start = evolution.getSCEV(value);
    const llvm::SCEV* step =
        evolution.getZero(evolution.getEffectiveSCEVType(value->getType()));
    if (const auto* moving = llvm::dyn_cast<llvm::SCEVAddRecExpr>(start);
        moving != nullptr && moving->getLoop() == &loop_ &&
        moving->isAffine()) {
      start = moving->getStart();
      step = moving->getStepRecurrence(evolution);
    }
    llvm::Instruction* place = found_.before->getTerminator();
    llvm::SCEVExpander expander(evolution, "copy", false);
    if (!evolution.isLoopInvariant(start, &loop_) ||
        !evolution.dominates(start, found_.before) ||
        !evolution.dominates(step, found_.before)) {
      return std::nullopt;
    }
    return Recurrence{expander.expandCodeFor(start, nullptr, place),
                      expander.expandCodeFor(step, nullptr, place)};
  }

  bool find_shape() {
    llvm::BasicBlock* latch = loop_.getLoopLatch();
    const llvm::ICmpInst* test = loop_.getLatchCmpInst();
    if (!loop_.isLoopSimplifyForm() || loop_.getExitingBlock() != latch ||
        test == nullptr) {
      return false;
    }
    bool has_all_lanes = false;
    for (llvm::BasicBlock* block : loop_.blocks()) {
      for (llvm::Instruction& each : *block) {
        const auto* call = llvm::dyn_cast<llvm::CallInst>(&each);
        has_all_lanes |=
            call != nullptr && is_on_every_turn(call) &&
            call->getCalledOperand()->getName().starts_with("llvm.nvvm.mma");
        if (is_group_barrier(each)) {
          barriers_.push_back(&each);
        }
      }
    }
    if (!has_all_lanes || barriers_.empty()) {
      return false;
    }
    auto* branch = llvm::cast<llvm::BranchInst>(latch->getTerminator());
    found_ = {loop_.getLoopPreheader(), loop_.getHeader(), loop_.getExitBlock(),
              branch,
              branch->getSuccessor(0) == loop_.getHeader()
                  ? test->getPredicate()
                  : test->getInversePredicate()};
    const auto left = recurrence_of(test->getOperand(0));
    const auto right = recurrence_of(test->getOperand(1));
    found_.compared = {left.value_or(Recurrence()),
                       right.value_or(Recurrence())};
    return left && right;
  }

  std::optional<TileCopy> as_copy(llvm::Instruction* write,
                                  llvm::GlobalVariable* variable) {
    auto* store = llvm::dyn_cast<llvm::StoreInst>(write);
    auto* load = store != nullptr
                     ? llvm::dyn_cast<llvm::LoadInst>(store->getValueOperand())
                     : nullptr;
    bool has_moved = false;
    if (load == nullptr || !load->isSimple() || !load->hasOneUse() ||
        load->getType()->getPrimitiveSizeInBits() != 128 ||
        !is_on_every_turn(store) || !loop_.contains(load) ||
        !is_in_unchanging_buffer(load->getPointerOperand()) ||
        zeros_.of(load->getPointerOperand()) < 4 ||
        zeros_.of(store->getPointerOperand()) < 4 ||
        !loop_.makeLoopInvariant(store->getPointerOperand(), has_moved)) {
      return std::nullopt;
    }
    const std::optional<Recurrence> source =
        recurrence_of(load->getPointerOperand());
    if (!source) {
      return std::nullopt;
    }
    const std::optional<Axes> axes = EarlyValues().axes_of(source->step);
    return TileCopy{store, variable, *source,
                    axes && (*axes & EarlyValues::by_thread) == 0};
  }

  static bool leads_to(const llvm::BasicBlock* from,
                       const llvm::BasicBlock* to) {
    return llvm::is_contained(llvm::depth_first(from), to);
  }

  void add_tile(llvm::GlobalVariable* variable,
                llvm::ArrayRef<AccessedPointer> accesses) {
    std::vector<TileCopy> copies;
    std::vector<AccessedPointer> reads;
    for (const AccessedPointer& access : accesses) {
      const llvm::BasicBlock* block = access.instruction()->getParent();
      if (!loop_.contains(block)) {
        // What was stored before the loop, or is read after it, needs the tile.
        if (access.writes ? leads_to(block, found_.header)
                          : leads_to(found_.header, block)) {
          return;
        }
      } else if (!access.writes) {
        reads.push_back(access);
      } else if (const auto copy = as_copy(access.instruction(), variable)) {
        copies.push_back(*copy);
      } else {
        return;
      }
    }
    const llvm::DominatorTree& dominators = analyses_.dominators;
    const auto parts_them = [&](const llvm::Instruction* barrier) {
      return is_on_every_turn(barrier) &&
             llvm::all_of(copies,
                          [&](const TileCopy& copy) {
                            return dominators.dominates(copy.store, barrier);
                          }) &&
             llvm::all_of(reads, [&](const AccessedPointer& read) {
               return dominators.dominates(barrier, read.instruction());
             });
    };
    if (!copies.empty() && llvm::any_of(barriers_, parts_them)) {
      llvm::append_range(found_.copies, copies);
      found_.reads[variable] = std::move(reads);
    }
  }

  llvm::Loop& loop_;
  FunctionAnalyses& analyses_;
  const TrailingZeros& zeros_;
  CopyingLoop found_ = {};
  std::vector<llvm::Instruction*> barriers_;
};

}  // namespace

std::vector<CopyingLoop> find_copying_loops(llvm::Function& kernel) {
  const std::optional<AccessesByVariable> accesses =
      threadgroup_accesses(kernel);
  if (!accesses || accesses->empty()) {
    return {};
  }
  FunctionAnalyses analyses(kernel);
  for (llvm::Loop* loop : analyses.loops) {
    llvm::simplifyLoop(loop, &analyses.dominators, &analyses.loops,
                       &analyses.evolution, nullptr, nullptr, false);
  }
  const TrailingZeros zeros(kernel);
  std::vector<CopyingLoop> found;
  for (llvm::Loop* loop : analyses.loops) {
    if (auto each = CopyFinder(*loop, analyses, zeros).find(*accesses)) {
      found.push_back(std::move(*each));
    }
  }
  return found;
}

}  // namespace metalloid::compiler::cuda
