#include "compiler/cpu/vector/schedule.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Instructions.h>

namespace metalloid::compiler::cpu {
namespace {

void add_position(llvm::SmallVectorImpl<int>& sorted, int position) {
  auto* place = llvm::lower_bound(sorted, position);
  if (place == sorted.end() || *place != position) {
    sorted.insert(place, position);
  }
}

}  // namespace

Schedule::Schedule(llvm::Function& function)
    : dominators_(function), loops_(dominators_) {
  for (llvm::BasicBlock* block :
       llvm::ReversePostOrderTraversal<llvm::Function*>(&function)) {
    if (!block->isEntryBlock()) {
      children_[gate_of(block)].push_back(block);
    }
  }
  place(&function.getEntryBlock());
  steps_.emplace_back();
}

llvm::BasicBlock* Schedule::gate_of(llvm::BasicBlock* block) const {
  const llvm::DomTreeNode* node = dominators_.getNode(block)->getIDom();
  while (!is_header(block) &&
         loops_.getLoopFor(node->getBlock()) != loops_.getLoopFor(block)) {
    node = node->getIDom();
  }
  return node->getBlock();
}

/// What a block dominates follows it without a gap, as does a header's loop.
void Schedule::place(llvm::BasicBlock* block) {
  const int position = static_cast<int>(steps_.size());
  positions_[block] = position;
  Step& step = steps_.emplace_back();
  step.block = block;
  step.gate = block->isEntryBlock() ? none : position_of(gate_of(block));
  for (llvm::BasicBlock* child : children_.lookup(block)) {
    place(child);
  }
  if (is_header(block)) {
    steps_[position].other_end = static_cast<int>(steps_.size());
    steps_.emplace_back().other_end = position;
  }
}

llvm::SmallVector<int, 2> Schedule::targets_of(int position) const {
  llvm::SmallVector<int, 2> targets;
  if (const llvm::BasicBlock* block = steps_[position].block) {
    for (const llvm::BasicBlock* successor : llvm::successors(block)) {
      if (!llvm::is_contained(targets, position_of(successor))) {
        targets.push_back(position_of(successor));
      }
    }
    if (targets.empty()) {
      targets.push_back(static_cast<int>(steps_.size()) - 1);
    }
  }
  return targets;
}

void Schedule::plan(const Blocks& divergent) {
  for (size_t position = 0; position < steps_.size(); ++position) {
    Step& step = steps_[position];
    step.is_divergent = divergent.contains(step.block) &&
                        targets_of(static_cast<int>(position)).size() == 2;
  }
  while (!try_to_plan()) {
  }
}

/// It fails if it finds that more loops are divergent.
bool Schedule::try_to_plan() {
  const int end = static_cast<int>(steps_.size()) - 1;
  for (Step& step : steps_) {
    step.edges.clear();
    step.blends = step.is_deferred = false;
    step.skip = none;
  }
  pending_.assign(steps_.size(), {});
  pending_[0] = {end};
  bool is_settled = true;
  for (int position = 0; position < end; ++position) {
    Step& step = steps_[position];
    Pending pending = std::move(pending_[position]);
    if (step.block == nullptr) {
      if (step.has_divergent_loop && !pending.empty()) {
        step.skip = go_on(pending, {});
      }
      continue;
    }
    add_position(pending, end);
    find_mask(position, pending);
    if (step.has_divergent_loop) {
      // Lanes that have left wait from one turn to the next.
      llvm::SmallVector<llvm::BasicBlock*> exits;
      loops_.getLoopFor(step.block)->getUniqueExitBlocks(exits);
      for (const llvm::BasicBlock* exit : exits) {
        add_position(pending, position_of(exit));
        steps_[position_of(exit)].is_deferred = true;
      }
      add_position(pending, step.other_end);
    }
    for (const int target : targets_of(position)) {
      is_settled &= !finds_divergent_loops(position, target, pending);
    }
    add_edges(position, pending);
  }
  return is_settled;
}

/// A loop is divergent if some lanes can leave it while others stay.
bool Schedule::finds_divergent_loops(int position, int target,
                                     const Pending& pending) {
  bool has_found = false;
  for (const llvm::Loop* loop = loops_.getLoopFor(steps_[position].block);
       loop != nullptr; loop = loop->getParentLoop()) {
    Step& header = steps_[position_of(loop->getHeader())];
    if (target > header.other_end && !header.has_divergent_loop &&
        (steps_[position].is_divergent ||
         pending.front() <= header.other_end)) {
      header.has_divergent_loop = true;
      steps_[header.other_end].has_divergent_loop = true;
      has_found = true;
    }
  }
  return has_found;
}

void Schedule::add_edges(int position, const Pending& pending) {
  Step& step = steps_[position];
  const llvm::Loop* loop = loops_.getLoopFor(step.block);
  llvm::SmallVector<int, 2> forward;
  for (const int target : targets_of(position)) {
    Step& to = steps_[target];
    Edge edge = {.target = target,
                 .next = target,
                 .blends = llvm::is_contained(pending, target),
                 .leaves_loop = loop != nullptr && !loop->contains(to.block)};
    to.blends |= edge.blends;
    if (target > position || to.has_divergent_loop) {
      forward.push_back(target > position ? target : to.other_end);
      if (!step.is_divergent) {
        edge.next = go_on(pending, forward.back());
      }
      to.is_deferred |=
          target > position && (step.is_divergent || edge.next != target);
    }
    step.edges.push_back(edge);
  }
  if (step.is_divergent) {
    const int next = go_on(pending, forward);
    for (Edge& edge : step.edges) {
      edge.next = next;
    }
  }
}

int Schedule::go_on(Pending pending, llvm::ArrayRef<int> targets) {
  for (const int target : targets) {
    add_position(pending, target);
  }
  for (const int later : llvm::drop_begin(pending)) {
    add_position(pending_[pending.front()], later);
  }
  return pending.front();
}

bool Schedule::gets_every_lane(int position) const {
  for (int earlier = position - 1; earlier >= steps_[position].gate;
       --earlier) {
    for (const Edge& edge : steps_[earlier].edges) {
      if (edge.target > position) {
        return false;
      }
    }
  }
  return true;
}

void Schedule::find_mask(int position, const Pending& pending) {
  Step& step = steps_[position];
  step.mask_source = position;
  if (position == 0 || step.has_divergent_loop) {
    return;
  }
  if (gets_every_lane(position)) {
    step.mask_source = steps_[step.gate].mask_source;
  } else if (step.is_deferred) {
    step.skip = go_on(pending, {});
  } else {
    llvm::SmallVector<int> sources;
    for (const llvm::BasicBlock* from : llvm::predecessors(step.block)) {
      sources.push_back(steps_[position_of(from)].mask_source);
    }
    if (llvm::all_equal(sources)) {
      step.mask_source = sources.front();
    }
  }
}

}  // namespace metalloid::compiler::cpu
