#include "compiler/passes/spins/retry_loops.h"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Instructions.h>

#include "compiler/passes/spins/loop_slice.h"

namespace metalloid::compiler {
namespace {

/// Whether it expects what the loop last saw in the memory that it changes.
bool expects_what_it_saw(llvm::AtomicCmpXchgInst& swap,
                         const llvm::Loop& loop) {
  llvm::SmallSetVector<llvm::Value*, 8> sources;
  sources.insert(swap.getCompareOperand());
  bool has_seen = false;
  for (size_t next = 0; next < sources.size(); ++next) {
    auto* source = llvm::dyn_cast<llvm::Instruction>(sources[next]);
    if (source == nullptr || !loop.contains(source)) {
      return false;
    }
    const llvm::Value* address = address_of_access(*source);
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(source)) {
      for (const llvm::Use& incoming : phi->incoming_values()) {
        if (loop.contains(phi->getIncomingBlock(incoming))) {
          sources.insert(incoming);
        }
      }
    } else if (llvm::isa<llvm::BitCastInst, llvm::ExtractValueInst>(source)) {
      sources.insert(source->getOperand(0));
    } else if (const llvm::Value* object =
                   address != nullptr ? llvm::getUnderlyingObject(address)
                                      : nullptr;
               llvm::isa_and_nonnull<llvm::AllocaInst>(object)) {
      for (llvm::BasicBlock* block : loop.blocks()) {
        for (llvm::Instruction& each : *block) {
          auto* store = llvm::dyn_cast<llvm::StoreInst>(&each);
          if (store != nullptr &&
              llvm::getUnderlyingObject(store->getPointerOperand()) == object) {
            sources.insert(store->getValueOperand());
          }
        }
      }
    } else if (address != nullptr &&
               may_share_object(address, swap.getPointerOperand())) {
      has_seen = true;
    } else {
      return false;
    }
  }
  return has_seen;
}

/// Walks every way through a loop on which its compare-exchanges succeed.
class Walk {
 public:
  using Swaps = llvm::SmallPtrSet<const llvm::Value*, 2>;

  Walk(const llvm::Loop& loop, const llvm::LoopInfo& loops, Swaps swaps)
      : loop_(loop), loops_(loops), swaps_(std::move(swaps)) {}

  /// One turn is allowed, since a flag may be tested only as the next begins.
  bool may_take_two_turns() {
    std::vector<Step> pending = {{loop_.getHeader(), 0, Known()}};
    for (int budget = 2000; !pending.empty(); --budget) {
      Step step = std::move(pending.back());
      pending.pop_back();
      if (budget == 0 || step.turns == 2) {
        return true;
      }
      for (llvm::Instruction& instruction : *step.block) {
        if (llvm::Value* value = evaluate(instruction, step.known)) {
          step.known[&instruction] = value;
        }
      }
      for (llvm::BasicBlock* next : successors_of(step)) {
        const llvm::Loop* inner = loops_.getLoopFor(next);
        const bool repeats_inner = loop_.contains(next) && inner != &loop_ &&
                                   inner->getHeader() == next &&
                                   inner->contains(step.block);
        if (loop_.contains(next) && !repeats_inner) {
          pending.push_back(enter(next, step));
        }
      }
    }
    return false;
  }

 private:
  /// What an instruction equals, bit for bit.
  using Known = llvm::SmallDenseMap<const llvm::Value*, llvm::Value*, 16>;

  struct Step {
    llvm::BasicBlock* block;
    int turns = 0;
    Known known;
  };

  static llvm::Value* value_of(llvm::Value* value, const Known& known) {
    return known.lookup_or(value, value);
  }

  llvm::Value* evaluate(llvm::Instruction& instruction,
                        const Known& known) const {
    llvm::SmallVector<llvm::Value*> operands;
    for (llvm::Value* operand : instruction.operands()) {
      operands.push_back(value_of(operand, known));
    }
    if (auto* part = llvm::dyn_cast<llvm::ExtractValueInst>(&instruction);
        part != nullptr && swaps_.contains(operands[0])) {
      auto* swap = llvm::cast<llvm::AtomicCmpXchgInst>(operands[0]);
      return part->getIndices()[0] == 0
                 ? value_of(swap->getCompareOperand(), known)
                 : llvm::ConstantInt::getTrue(part->getContext());
    }
    if (llvm::isa<llvm::BitCastInst>(instruction)) {
      return operands[0];
    }
    if (auto* test = llvm::dyn_cast<llvm::CmpInst>(&instruction);
        test != nullptr && test->isEquality() && operands[0] == operands[1]) {
      return llvm::ConstantInt::getBool(
          test->getType(), test->isTrueWhenEqual() ||
                               test->getPredicate() == llvm::CmpInst::FCMP_OEQ);
    }
    if (!llvm::isa<llvm::CmpInst, llvm::CastInst, llvm::BinaryOperator,
                   llvm::SelectInst>(instruction)) {
      return nullptr;
    }
    for (const auto [given, own] :
         llvm::zip(operands, instruction.operands())) {
      given = given->getType() == own->getType() ? given : own.get();
    }
    return llvm::simplifyInstructionWithOperands(&instruction, operands,
                                                 instruction.getDataLayout());
  }

  static llvm::SmallVector<llvm::BasicBlock*> successors_of(const Step& step) {
    llvm::Instruction* end = step.block->getTerminator();
    auto* choice = end->getNumSuccessors() < 2
                       ? nullptr
                       : llvm::dyn_cast<llvm::ConstantInt>(
                             value_of(end->getOperand(0), step.known));
    if (choice == nullptr) {
      return llvm::to_vector(llvm::successors(end));
    }
    if (auto* cases = llvm::dyn_cast<llvm::SwitchInst>(end)) {
      return {cases->findCaseValue(choice)->getCaseSuccessor()};
    }
    return {end->getSuccessor(choice->isZero() ? 1 : 0)};
  }

  /// Only constants outlast a turn, and an inner loop's variables are unknown.
  Step enter(llvm::BasicBlock* block, const Step& from) const {
    const bool is_turn = block == loop_.getHeader();
    Step step = {block, from.turns + (is_turn ? 1 : 0),
                 is_turn ? Known() : from.known};
    for (const llvm::PHINode& phi : block->phis()) {
      llvm::Value* value =
          value_of(phi.getIncomingValueForBlock(from.block), from.known);
      if (is_turn ? llvm::isa<llvm::ConstantInt>(value)
                  : !loops_.isLoopHeader(block)) {
        step.known[&phi] = value;
      }
    }
    return step;
  }

  const llvm::Loop& loop_;
  const llvm::LoopInfo& loops_;
  Swaps swaps_;
};

}  // namespace

bool is_retry_loop(const llvm::Loop& loop, const llvm::LoopInfo& loops) {
  Walk::Swaps swaps;
  for (llvm::BasicBlock* block : loop.blocks()) {
    for (llvm::Instruction& instruction : *block) {
      auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction);
      if (swap != nullptr &&
          expects_what_it_saw(*swap, *loops.getLoopFor(block))) {
        swaps.insert(swap);
      }
    }
  }
  return !swaps.empty() && !Walk(loop, loops, swaps).may_take_two_turns();
}

}  // namespace metalloid::compiler
