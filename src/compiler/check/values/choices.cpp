#include "compiler/check/values/choices.h"

#include <llvm/IR/CFG.h>

#include "compiler/check/hooks.h"

namespace metalloid::compiler::check {
namespace {

constexpr size_t max_choice_blocks = 128;

/// The blocks between a branch and its join.
class Ways {
 public:
  explicit Ways(const llvm::BasicBlock* join) : join_(join) {}

  bool are_harmless_from(const llvm::BasicBlock* block) {
    is_done_[block] = false;
    for (const llvm::BasicBlock* next : llvm::successors(block)) {
      if (next == join_ || is_done_.lookup(next)) {
        continue;
      }
      if (is_done_.contains(next) || is_done_.size() > max_choice_blocks ||
          llvm::any_of(*next, has_effect) || !are_harmless_from(next)) {
        return false;
      }
    }
    is_done_[block] = true;
    return true;
  }

  bool differ_in(const llvm::PHINode& phi) const {
    llvm::SmallPtrSet<const llvm::Value*, 4> values;
    for (const llvm::Use& use : phi.incoming_values()) {
      if (is_done_.contains(phi.getIncomingBlock(use))) {
        values.insert(use);
      }
    }
    return values.size() > 1;
  }

 private:
  const llvm::BasicBlock* join_;
  llvm::SmallDenseMap<const llvm::BasicBlock*, bool> is_done_;
};

}  // namespace

std::optional<Choice> choice_at(llvm::Instruction& branch,
                                const llvm::PostDominatorTree& tree) {
  const llvm::DomTreeNode* node = tree.getNode(branch.getParent());
  llvm::BasicBlock* join = node != nullptr && node->getIDom() != nullptr
                               ? node->getIDom()->getBlock()
                               : nullptr;
  Ways ways(join);
  if (join == nullptr || !ways.are_harmless_from(branch.getParent())) {
    return std::nullopt;
  }
  Choice choice = {join};
  for (llvm::PHINode& phi : join->phis()) {
    if (ways.differ_in(phi)) {
      choice.results.push_back(&phi);
    }
  }
  return choice;
}

}  // namespace metalloid::compiler::check
