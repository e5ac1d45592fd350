// The part of TermBuilder that follows branches and loops.
#include <llvm/IR/PatternMatch.h>

#include "compiler/intervals.h"
#include "compiler/passes/guards/terms.h"

namespace metalloid::compiler {
namespace {

constexpr size_t max_conditions = 24;

}  // namespace

std::optional<TermBuilder::Index> TermBuilder::build_phi(llvm::PHINode& phi,
                                                         unsigned lane) {
  const llvm::BasicBlock& block = *phi.getParent();
  if (phi.getNumIncomingValues() == 1) {
    return term_of(phi.getIncomingValue(0), block, lane);
  }
  if (loops_.isLoopHeader(&block)) {
    const llvm::Loop& loop = *loops_.getLoopFor(&block);
    const std::optional<Counter> counter = counter_of(loop);
    const unsigned bits = width_of(*phi.getType());
    if (counter && counter->phi == &phi) {
      return resize(counter->term, bits, false);
    }
    const std::optional<Index> step =
        counter ? step_of(phi, loop) : std::nullopt;
    if (!counter || !step || terms_[counter->term].kind == Kind::unknown) {
      return std::nullopt;
    }
    msl::Term counted = terms_[counter->term];
    counted.bits = 64;
    counted.number |= msl::counts_turns_flag;
    const Index turns = add(counted, &loop);
    const llvm::BasicBlock& before = *loop.getLoopPredecessor();
    return combine(Kind::add,
                   term_of(phi.getIncomingValueForBlock(&before), before),
                   combine(Kind::multiply, resize(turns, bits, false), *step));
  }
  const llvm::DomTreeNode* node = dominators_.getNode(&block);
  const auto* branch = node == nullptr
                           ? nullptr
                           : llvm::dyn_cast<llvm::BranchInst>(
                                 node->getIDom()->getBlock()->getTerminator());
  if (phi.getNumIncomingValues() != 2 || branch == nullptr ||
      !branch->isConditional() ||
      branch->getSuccessor(0) == branch->getSuccessor(1)) {
    return std::nullopt;
  }
  const auto leads_to = [&](unsigned side, unsigned incoming) {
    return dominators_.dominates(
        llvm::BasicBlockEdge(branch->getParent(), branch->getSuccessor(side)),
        phi.getOperandUse(incoming));
  };
  for (const unsigned first : {0U, 1U}) {
    if (leads_to(0, first) && leads_to(1, 1 - first)) {
      return choose(term_of(branch->getCondition(), block),
                    term_of(phi.getIncomingValue(first), block, lane),
                    term_of(phi.getIncomingValue(1 - first), block, lane));
    }
  }
  return std::nullopt;
}

/// What each turn adds to it, if that is the same every time.
std::optional<TermBuilder::Index> TermBuilder::step_of(llvm::PHINode& phi,
                                                       const llvm::Loop& loop) {
  using namespace llvm::PatternMatch;
  const llvm::BasicBlock& latch = *loop.getLoopLatch();
  llvm::Value* next = phi.getIncomingValueForBlock(&latch);
  llvm::Value* step = nullptr;
  std::optional<Index> term;
  if (phi.getType()->isVectorTy()) {
    return std::nullopt;
  }
  auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(next);
  if (address != nullptr && address->getPointerOperand() == &phi &&
      address->getNumIndices() == 1 &&
      width_of(*address->getOperand(1)->getType()) != 0) {
    term = combine(Kind::multiply,
                   resize(term_of(address->getOperand(1), latch), 64, true),
                   constant(phi.getDataLayout().getTypeAllocSize(
                       address->getSourceElementType())));
  } else if (match(next,
                   m_TruncOrSelf(m_c_Add(m_ZExtOrSExtOrSelf(m_Specific(&phi)),
                                         m_Value(step))))) {
    term = resize(term_of(step, latch), width_of(*phi.getType()), false);
  }
  return term && !loop.contains(loop_of_[*term]) ? term : std::nullopt;
}

std::optional<TermBuilder::Counter> TermBuilder::counter_of(
    const llvm::Loop& loop) {
  // While it is sought, the loop has none.
  if (counters_.try_emplace(&loop).second) {
    const std::optional<Counter> counter = find_counter(loop);
    counters_[&loop] = counter;
  }
  return counters_.lookup(&loop);
}

std::optional<TermBuilder::Counter> TermBuilder::find_counter(
    const llvm::Loop& loop) {
  using namespace llvm::PatternMatch;
  llvm::BasicBlock* header = loop.getHeader();
  const llvm::BasicBlock* before = loop.getLoopPredecessor();
  llvm::CmpPredicate predicate;
  llvm::Value* tested = nullptr;
  llvm::Value* bound = nullptr;
  llvm::BasicBlock* body = nullptr;
  llvm::BasicBlock* exit = nullptr;
  if (before == nullptr || loop.getLoopLatch() == nullptr ||
      !match(header->getTerminator(),
             m_Br(m_ICmp(predicate, m_Value(tested), m_Value(bound)), body,
                  exit)) ||
      !loop.contains(body) || loop.contains(exit) || body == header) {
    return std::nullopt;
  }
  const bool is_widened = llvm::isa<llvm::ZExtInst, llvm::SExtInst>(tested);
  auto* phi = llvm::dyn_cast<llvm::PHINode>(
      is_widened ? llvm::cast<llvm::CastInst>(tested)->getOperand(0) : tested);
  const unsigned bits = width_of(*tested->getType());
  if (phi == nullptr || phi->getParent() != header || bits < 8 ||
      !phi->getType()->isIntegerTy() || width_of(*phi->getType()) < 8) {
    return std::nullopt;
  }
  Index end = term_of(bound, *header);
  const std::optional<Index> step = step_of(*phi, loop);
  const auto is_small = [&](Index term) {
    return terms_[term].kind == Kind::constant &&
           terms_[term].number < uint64_t{1} << (width_of(*phi->getType()) - 2);
  };
  if (llvm::ICmpInst::isLE(predicate) && is_small(end)) {
    end = constant(terms_[end].number + 1, bits);
  } else if (!llvm::ICmpInst::isLT(predicate)) {
    return std::nullopt;
  }
  // A narrow counter must not wrap before it reaches its bound.
  if (!step || loop.contains(loop_of_[end]) ||
      (is_widened && !(is_small(end) && is_small(*step)))) {
    return std::nullopt;
  }
  const Index first =
      resize(term_of(phi->getIncomingValueForBlock(before), *before), bits,
             llvm::isa<llvm::SExtInst>(tested));
  return Counter{
      phi, add({llvm::CmpInst::isSigned(predicate) ? Kind::signed_counter
                                                   : Kind::counter,
                static_cast<uint8_t>(bits), first, resize(*step, bits, false),
                end, loop.getExitingBlock() == header ? msl::runs_out_flag : 0},
               &loop)};
}

void TermBuilder::extend(Path& path, const llvm::BasicBlock& from,
                         const llvm::BasicBlock& to) {
  if (post_dominators_.dominates(&to, &from)) {
    return;
  }
  const auto* branch = llvm::dyn_cast<llvm::BranchInst>(from.getTerminator());
  if (branch != nullptr && branch->isUnconditional()) {
    return;
  }
  if (branch == nullptr || to.getSinglePredecessor() != &from ||
      path.conditions.size() == max_conditions) {
    path.is_sufficient = false;
    return;
  }
  const bool holds = branch->getSuccessor(0) == &to;
  const std::optional<Counter> counter =
      holds && loops_.isLoopHeader(&from)
          ? counter_of(*loops_.getLoopFor(&from))
          : std::nullopt;
  if (counter && terms_[counter->term].kind != Kind::unknown) {
    const msl::Term counted = terms_[counter->term];
    path.conditions.push_back(
        {combine(counted.kind == Kind::counter ? Kind::less : Kind::signed_less,
                 counted.first, counted.third)});
  } else {
    path.conditions.push_back({term_of(branch->getCondition(), to), holds});
  }
}

const TermBuilder::Path& TermBuilder::path_to(const llvm::BasicBlock& block) {
  llvm::SmallVector<const llvm::DomTreeNode*> chain;
  const llvm::DomTreeNode* node = dominators_.getNode(&block);
  for (; node != nullptr && !paths_.contains(node->getBlock());
       node = node->getIDom()) {
    chain.push_back(node);
  }
  for (const llvm::DomTreeNode* each : llvm::reverse(chain)) {
    Path path;
    if (const llvm::DomTreeNode* above = each->getIDom()) {
      path = paths_[above->getBlock()];
      extend(path, *above->getBlock(), *each->getBlock());
    }
    paths_[each->getBlock()] = std::move(path);
  }
  // The terms that stand for many values would seem to be the same.
  if (is_full() || !dominators_.isReachableFromEntry(&block)) {
    paths_[&block] = {.is_sufficient = false};
  }
  return paths_[&block];
}

}  // namespace metalloid::compiler
