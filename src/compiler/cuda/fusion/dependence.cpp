#include "compiler/cuda/fusion/dependence.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/cuda/matrices/operands.h"
#include "compiler/cuda/memory/addresses.h"

namespace metalloid::compiler::cuda {
namespace {

/// Each takes a walk over the whole kernel.
constexpr size_t max_regions = 96;

using Blocks = llvm::SmallSetVector<llvm::BasicBlock*, 8>;

/// What lies between the two, if only `entry` leads there, and only once.
std::optional<Blocks> blocks_between(llvm::BasicBlock* entry,
                                     llvm::BasicBlock* exit) {
  Blocks blocks;
  const auto add_successors = [&](llvm::BasicBlock* block) {
    for (llvm::BasicBlock* next : llvm::successors(block)) {
      if (next != exit) {
        blocks.insert(next);
      }
    }
  };
  add_successors(entry);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows as it is walked.
  for (size_t index = 0; index < blocks.size(); ++index) {
    add_successors(blocks[index]);
  }
  for (llvm::BasicBlock* block : blocks) {
    for (llvm::BasicBlock* before : llvm::predecessors(block)) {
      if (block == entry || (before != entry && !blocks.contains(before))) {
        return std::nullopt;
      }
    }
  }
  return blocks;
}

Region make_region(llvm::BasicBlock* entry, llvm::BasicBlock* exit,
                   Blocks blocks) {
  llvm::BasicBlock* head = entry->splitBasicBlock(entry->getTerminator());
  blocks.insert(head);
  Blocks last;
  for (llvm::BasicBlock* before : llvm::predecessors(exit)) {
    if (blocks.contains(before)) {
      last.insert(before);
    }
  }
  llvm::BasicBlock* join =
      llvm::SplitBlockPredecessors(exit, last.getArrayRef(), ".join");
  join->splitBasicBlock(join->getTerminator());
  blocks.insert(join);
  return {head, join, std::move(blocks)};
}

/// Lanes that have left one member's copy would go on to the next, so only
/// operations that every lane comes to are sure to meet their own kind.
bool may_run_in_turn(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr || !call->isConvergent() ||
      !call->getCalledFunction()->isDeclaration()) {
    return true;
  }
  const llvm::StringRef name = call->getCalledOperand()->getName();
  if (name.starts_with("llvm.nvvm.barrier") || call->arg_empty()) {
    return false;
  }
  const auto* lanes = llvm::dyn_cast<llvm::ConstantInt>(
      call->getArgOperand(name.starts_with("llvm.nvvm.redux") ? 1 : 0));
  return lanes != nullptr && lanes->isMinusOne();
}

}  // namespace

Dependence::Dependence(llvm::Function& function, const Tiles& tiles, Axes fused,
                       bool has_quotients)
    : function_(function),
      tiles_(tiles),
      fused_(fused),
      has_quotients_(has_quotients),
      tile_axes_(tiles.size()) {
  propagate();
}

Axes Dependence::work_out(const llvm::Instruction& instruction) const {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (is_call_of(&instruction, in_any_member) ||
      (has_quotients_ && call != nullptr &&
       call->getCalledOperand()->getName().starts_with(common_quotient))) {
    return 0;
  }
  Axes axes = axis_read_by(&instruction) & fused_;
  for (const llvm::Value* operand : instruction.operand_values()) {
    axes |= of(operand);
  }
  const std::optional<size_t> tile = tiles_.tile_entered_by(&instruction);
  return tile ? axes | tile_axes_[*tile] : axes;
}

/// Memory differs wherever a store to it does, and then so does its address.
void Dependence::propagate() {
  const llvm::ReversePostOrderTraversal<llvm::Function*> order(&function_);
  bool has_changed = true;
  const auto add = [&](Axes& known, Axes more) {
    has_changed |= (more & ~known) != 0;
    known |= more;
  };
  const auto note_write = [&](const llvm::Value* address, Axes axes) {
    if (const std::optional<size_t> tile = tiles_.tile_entered_by(address)) {
      add(tile_axes_[*tile], axes);
      return;
    }
    for (const llvm::Value* object : objects_of(address)) {
      if (llvm::isa<llvm::AllocaInst>(object)) {
        add(axes_[object], axes);
      }
    }
  };
  while (std::exchange(has_changed, false)) {
    for (llvm::BasicBlock* block : order) {
      Region* region = region_of_.lookup(block);
      for (llvm::Instruction& instruction : *block) {
        Axes axes = work_out(instruction);
        if (region != nullptr) {
          add(region->axes, axes);
          axes = region->axes;
        }
        add(axes_[&instruction], axes);
        for (const auto [use, writes] : pointers_accessed_by(instruction)) {
          if (writes) {
            note_write(use->get(), axes);
          }
        }
      }
    }
  }
}

/// The smallest that holds the branch. It swallows those within it.
bool Dependence::add_region(llvm::BasicBlock* branching) {
  const llvm::DominatorTree dominators(function_);
  const llvm::PostDominatorTree post_dominators(function_);
  const auto above = [](const llvm::DomTreeNode* node) {
    return node != nullptr && node->getIDom() != nullptr
               ? node->getIDom()->getBlock()
               : nullptr;
  };
  llvm::BasicBlock* exit = branching;
  for (llvm::BasicBlock* entry = branching; entry != nullptr;
       entry = above(dominators[entry])) {
    llvm::BasicBlock* after = above(post_dominators[entry]);
    exit = after != nullptr && exit != nullptr
               ? post_dominators.findNearestCommonDominator(exit, after)
               : nullptr;
    std::optional<Blocks> blocks = exit != nullptr && !is_in_region(entry)
                                       ? blocks_between(entry, exit)
                                       : std::nullopt;
    if (!blocks || (entry != branching && !blocks->contains(branching))) {
      continue;
    }
    if (is_in_region(exit)) {
      return false;
    }
    Region region = make_region(entry, exit, std::move(*blocks));
    regions_.remove_if([&](const Region& inner) {
      return region.blocks.contains(inner.head);
    });
    regions_.push_back(std::move(region));
    for (const llvm::BasicBlock* block : regions_.back().blocks) {
      region_of_[block] = &regions_.back();
    }
    return true;
  }
  return false;
}

bool Dependence::find_regions() {
  for (size_t count = 0;;) {
    const size_t earlier = count;
    for (llvm::BasicBlock* block : llvm::to_vector(
             llvm::ReversePostOrderTraversal<llvm::Function*>(&function_))) {
      if (of(block->getTerminator()) != 0 && !is_in_region(block) &&
          (++count > max_regions || !add_region(block))) {
        return false;
      }
    }
    if (count == earlier) {
      break;
    }
    propagate();
  }
  return llvm::all_of(region_of_, [](const auto& each) {
    return llvm::all_of(*each.first, [](const llvm::Instruction& instruction) {
      return may_run_in_turn(instruction) &&
             !is_call_of(&instruction, in_any_member);
    });
  });
}

}  // namespace metalloid::compiler::cuda
