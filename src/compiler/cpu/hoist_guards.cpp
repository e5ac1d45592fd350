// Tests a counted loop's whole range of addresses once, before it. If all are
// within their bounds, a copy with no guards runs, which LLVM can vectorise.
//
//   for (i = 0; i < n; ++i) *guard(x + i, start, size, 4) = 0
//
// becomes
//
//   if (the 4 n bytes from x are within start and size)
//     for (i = 0; i < n; ++i) x[i] = 0
//   else
//     for (i = 0; i < n; ++i) *guard(x + i, start, size, 4) = 0
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "compiler/cpu/passes.h"
#include "compiler/passes/function_analyses.h"
#include "compiler/passes/guards/guards.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

// Each copy costs time to compile.
constexpr int max_copied_loops = 8;
constexpr size_t max_copied_instructions = 600;

// So that no product of the two overflows.
constexpr uint64_t max_turns = uint64_t{1} << 32;
constexpr uint64_t max_step_bytes = uint64_t{1} << 16;

/// A guarded access whose address grows by the same step in each turn.
struct Walk {
  MemoryAccess access;
  const llvm::SCEV* first;
  uint64_t step_bytes;
  uint64_t bytes;

  llvm::CallInst& guard() const {
    return *llvm::cast<llvm::CallInst>(access.pointer->get());
  }
};

/// The step of a series that goes with the loop's turns.
std::optional<uint64_t> step_of(const llvm::SCEVAddRecExpr& series,
                                const llvm::BasicBlock& block,
                                llvm::ScalarEvolution& evolution) {
  const llvm::Loop& loop = *series.getLoop();
  const auto* step =
      llvm::dyn_cast<llvm::SCEVConstant>(series.getStepRecurrence(evolution));
  // The header runs once more than the other blocks do.
  if (step == nullptr || step->getAPInt().ugt(max_step_bytes) ||
      !loop.contains(&block) || &block == loop.getHeader() ||
      loop.getExitingBlock() != loop.getHeader()) {
    return std::nullopt;
  }
  return step->getAPInt().getZExtValue();
}

/// The turns of an inner loop, if they are few and fixed, count as one access.
std::optional<Walk> walk_of(const MemoryAccess& access, const llvm::Loop& loop,
                            llvm::ScalarEvolution& evolution) {
  const auto& guard = *llvm::cast<llvm::CallInst>(access.pointer->get());
  Walk walk = {access, evolution.getSCEV(guard.getArgOperand(0)), 0,
               access.fixed_bytes().value_or(0)};
  if (walk.bytes == 0 || !loop.isLoopInvariant(guard.getArgOperand(1)) ||
      !loop.isLoopInvariant(guard.getArgOperand(2))) {
    return std::nullopt;
  }
  while (!evolution.isLoopInvariant(walk.first, &loop)) {
    const auto* series = llvm::dyn_cast<llvm::SCEVAddRecExpr>(walk.first);
    const std::optional<uint64_t> step =
        series != nullptr
            ? step_of(*series, *access.instruction().getParent(), evolution)
            : std::nullopt;
    if (!step) {
      return std::nullopt;
    }
    if (series->getLoop() == &loop) {
      walk.step_bytes = *step;
    } else if (const uint64_t tests =
                   evolution.getSmallConstantTripCount(series->getLoop());
               tests > 1) {
      walk.bytes += (tests - 2) * *step;
    } else {
      return std::nullopt;
    }
    walk.first = series->getStart();
  }
  return walk;
}

/// Empty unless every guard is one, since any that stayed would keep the loop
/// from being vectorised.
std::vector<Walk> walks_in(const llvm::Loop& loop,
                           llvm::ScalarEvolution& evolution) {
  std::vector<Walk> walks;
  size_t instructions = 0;
  for (llvm::BasicBlock* block : loop.blocks()) {
    for (llvm::Instruction& instruction : *block) {
      ++instructions;
      for (const MemoryAccess& access : accesses_of(instruction)) {
        if (!is_guarded(access)) {
          continue;
        }
        const std::optional<Walk> walk = walk_of(access, loop, evolution);
        if (!walk) {
          return {};
        }
        walks.push_back(*walk);
      }
    }
  }
  return instructions <= max_copied_instructions ? walks : std::vector<Walk>();
}

/// Null if it cannot be worked out before the loop.
llvm::Value* test_walks(const std::vector<Walk>& walks, const llvm::Loop& loop,
                        llvm::ScalarEvolution& evolution) {
  llvm::Instruction* before = loop.getLoopPreheader()->getTerminator();
  const llvm::SCEV* count = evolution.getBackedgeTakenCount(&loop);
  llvm::SCEVExpander expander(evolution, "walk");
  if (llvm::isa<llvm::SCEVCouldNotCompute>(count) ||
      count->getType()->getIntegerBitWidth() > 64 ||
      !expander.isSafeToExpandAt(count, before) ||
      !llvm::all_of(walks, [&](const Walk& walk) {
        return expander.isSafeToExpandAt(walk.first, before);
      })) {
    return nullptr;
  }
  llvm::IRBuilder<> builder(before);
  llvm::Type* number = builder.getInt64Ty();
  llvm::Value* turns = builder.CreateZExt(
      expander.expandCodeFor(count, nullptr, before), number);
  llvm::Value* steps = builder.CreateSub(turns, builder.getInt64(1));
  llvm::Value* holds =
      builder.CreateICmpULT(steps, builder.getInt64(max_turns));
  for (const Walk& walk : walks) {
    const Guard whole = {
        .start = walk.guard().getArgOperand(1),
        .size = walk.guard().getArgOperand(2),
        .bytes = builder.CreateAdd(
            builder.CreateMul(steps, builder.getInt64(walk.step_bytes)),
            builder.getInt64(walk.bytes))};
    llvm::Value* first = expander.expandCodeFor(walk.first, nullptr, before);
    llvm::Value* offset =
        builder.CreateSub(builder.CreatePtrToInt(first, number),
                          builder.CreatePtrToInt(whole.start, number));
    holds = builder.CreateAnd(holds, is_within(builder, whole, offset));
  }
  // A loop that makes no turn may have no sound addresses.
  return builder.CreateFreeze(holds);
}

/// Gives the header of a copy, which runs in the loop's place unless `holds`.
llvm::BasicBlock* add_copy(const llvm::Loop& loop, llvm::Value* holds) {
  llvm::BasicBlock* header = loop.getHeader();
  llvm::BasicBlock* preheader = loop.getLoopPreheader();
  llvm::ValueToValueMapTy copies;
  llvm::SmallVector<llvm::BasicBlock*> blocks;
  for (llvm::BasicBlock* block : loop.blocks()) {
    blocks.push_back(
        llvm::CloneBasicBlock(block, copies, ".guarded", header->getParent()));
    copies[block] = blocks.back();
  }
  llvm::remapInstructionsInBlocks(blocks, copies);
  auto* other = llvm::cast<llvm::BasicBlock>(copies[header]);
  for (llvm::PHINode& result : loop.getExitBlock()->phis()) {
    llvm::Value* value = result.getIncomingValueForBlock(header);
    llvm::Value* copy = copies.lookup(value);
    result.addIncoming(copy != nullptr ? copy : value, other);
  }
  preheader->getTerminator()->eraseFromParent();
  llvm::IRBuilder<>(preheader).CreateCondBr(holds, header, other);
  return other;
}

/// False once no loop is left that suits.
bool hoist_from_one_loop(llvm::Function& kernel,
                         llvm::SmallPtrSetImpl<llvm::BasicBlock*>& copied) {
  FunctionAnalyses analyses(kernel);
  for (llvm::Loop* loop : analyses.loops.getLoopsInPreorder()) {
    const auto is_copy = [&](const llvm::BasicBlock* header) {
      return analyses.loops.getLoopFor(header)->contains(loop);
    };
    if (llvm::any_of(copied, is_copy) || loop->getLoopPreheader() == nullptr ||
        !loop->hasDedicatedExits() || loop->getExitBlock() == nullptr ||
        loop->getExitingBlock() != loop->getHeader() ||
        hasUnrollTransformation(loop) == llvm::TM_SuppressedByUser) {
      continue;
    }
    const std::vector<Walk> walks = walks_in(*loop, analyses.evolution);
    llvm::Value* holds =
        walks.empty() ? nullptr : test_walks(walks, *loop, analyses.evolution);
    if (holds == nullptr) {
      continue;
    }
    llvm::formLCSSARecursively(*loop, analyses.dominators, &analyses.loops,
                               nullptr);
    copied.insert(add_copy(*loop, holds));
    for (const Walk& walk : walks) {
      remove_guard(walk.access);
    }
    return true;
  }
  return false;
}

const NamedPass hoist_guards_pass("hoist-guards", [](llvm::Module& module) {
  hoist_guards(*module.getFunction(kernel_symbol));
});

}  // namespace

void hoist_guards(llvm::Function& kernel) {
  llvm::SmallPtrSet<llvm::BasicBlock*, max_copied_loops> copied;
  while (copied.size() < max_copied_loops &&
         hoist_from_one_loop(kernel, copied)) {
  }
}

}  // namespace metalloid::compiler::cpu
