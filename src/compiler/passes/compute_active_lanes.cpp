// The lanes of a block are those that run it in the same turn of each loop. A
// block gets its mask in one of four ways:
//
// - A loop's header takes that of its preheader or of its latch.
// - A block with one predecessor in its loop takes the result of a vote there.
// - One that no lane can jump past takes that of its gate (source_order.h).
// - Before any other, the lanes that would jump past are led to a vote, and
//   then sent on their way. So too before a later arm of a branch, if that
//   leads to a `__msl_after_arms`.
#include "compiler/passes/compute_active_lanes.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Local.h>

#include <map>

#include "compiler/passes/callers.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/source_order.h"
#include "compiler/passes/toolbox.h"
#include "metalloid/error.h"

namespace metalloid::compiler {
namespace {

const NamedPass lanes_pass("compute-active-lanes", compute_active_lanes);

struct Program {
  FunctionSet lane_users;
  FunctionSet barrier_users;
  FunctionSet arm_orderers;
  llvm::GlobalVariable* passed_mask;
  llvm::FunctionCallee live_lanes;
  llvm::FunctionCallee agree;
  llvm::FunctionCallee rejoin;
};

/// New edges may lead past a definition, so values that cross blocks go through
/// memory.
void demote_values(llvm::Function& function) {
  llvm::SmallVector<llvm::Instruction*> crossing;
  llvm::SmallVector<llvm::PHINode*> phis;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
      phis.push_back(phi);
    }
    if (!instruction.getParent()->isEntryBlock() &&
        instruction.isUsedOutsideOfBlock(instruction.getParent())) {
      crossing.push_back(&instruction);
    }
  }
  for (llvm::Instruction* instruction : crossing) {
    llvm::DemoteRegToStack(*instruction);
  }
  for (llvm::PHINode* phi : phis) {
    llvm::DemotePHIToStack(phi);
  }
}

class Masks {
 public:
  Masks(llvm::Function& function, const Program& program)
      : function_(function),
        program_(program),
        order_(function),
        builder_(function.getContext()) {}

  void run() {
    if (!order_.is_structured()) {
      throw CompileError(
          "[compile] A switch has a label inside a loop, or a wide range of "
          "cases, in a function whose lanes work together, through SIMD "
          "operations or threadgroup memory. Its active lanes are then "
          "unknown, "
          "so use `if` instead.");
    }
    for (int position = 0; position < order_.size(); ++position) {
      if (llvm::any_of(*order_[position], [&](const llvm::Instruction& each) {
            return may_call(each, program_.arm_orderers);
          })) {
        plan(position, /*waits_for_arms=*/true);
      }
    }
    std::vector<std::pair<int, llvm::Instruction*>> uses;
    for (int position = 0; position < order_.size(); ++position) {
      bool has_barrier = false;
      for (llvm::Instruction& instruction : *order_[position]) {
        has_barrier |= may_call(instruction, program_.barrier_users);
        if (may_call(instruction, program_.lane_users)) {
          uses.emplace_back(position, &instruction);
          plan(position);
        }
      }
      barriers_before_.push_back(barriers_before_.back() +
                                 (has_barrier ? 1 : 0));
    }
    // The caller takes it that all lanes come back together.
    if (function_.getName() != kernel_symbol && barriers_before_.back() != 0) {
      plan(order_.size() - 1);
    }
    for (const auto& [position, use] : uses) {
      builder_.SetInsertPoint(use);
      llvm::Value* mask = mask_of(position);
      if (llvm::cast<llvm::CallInst>(use)->getCalledOperand()->getName() ==
          operation::active_lanes) {
        use->replaceAllUsesWith(mask);
        use->eraseFromParent();
      } else {
        builder_.CreateStore(mask, program_.passed_mask);
      }
    }
    if (llvm::any_of(plans_, [](const auto& each) {
          return each.second.way == Way::gathering;
        })) {
      demote_values(function_);
    }
    for (const auto& [position, plan] : plans_) {
      define(position, plan);
    }
  }

 private:
  enum class Way : uint8_t { entry, header, branch, gate, gathering };

  struct Plan {
    Way way;
    int source;
    llvm::AllocaInst* slot;
  };

  llvm::AllocaInst* new_slot(const char* name) {
    return new llvm::AllocaInst(builder_.getInt32Ty(), 0, name,
                                function_.getEntryBlock().begin());
  }

  llvm::Value* mask_of(int position) {
    return builder_.CreateLoad(builder_.getInt32Ty(), plans_.at(position).slot);
  }

  Plan plan_for(int position, bool waits_for_arms) {
    llvm::AllocaInst* slot = new_slot("lanes");
    if (position == 0) {
      return {Way::entry, 0, slot};
    }
    if (order_.latch_of(position) != SourceOrder::none) {
      return {Way::header, position - 1, slot};
    }
    if (const llvm::BasicBlock* from = order_[position]->getSinglePredecessor();
        from != nullptr && llvm::isa<llvm::BranchInst>(from->getTerminator()) &&
        order_.loop_of(order_.position_of(from)) == order_.loop_of(position) &&
        (!waits_for_arms || from == order_[position - 1])) {
      return {Way::branch, order_.position_of(from), slot};
    }
    const int gate = order_.gate_of(position);
    return {order_.is_bypassed(gate, position) ? Way::gathering : Way::gate,
            gate, slot};
  }

  /// Plans the block's mask, and those that it comes from.
  void plan(int position, bool waits_for_arms = false) {
    for (llvm::SmallVector<int> pending = {position}; !pending.empty();) {
      const int next = pending.pop_back_val();
      if (plans_.contains(next)) {
        continue;
      }
      const Plan& plan = plans_[next] = plan_for(next, waits_for_arms);
      pending.push_back(plan.source);
      if (plan.way == Way::header) {
        pending.push_back(order_.latch_of(next));
      }
    }
  }

  void at_start_of(llvm::BasicBlock* block) {
    builder_.SetInsertPoint(block, block->getFirstNonPHIOrDbgOrAlloca());
  }

  /// Stores the mask of `from` as that block ends, or those of its lanes that
  /// branch as this one does.
  void pass_on(int from, llvm::AllocaInst* slot) {
    auto* branch = llvm::cast<llvm::BranchInst>(order_[from]->getTerminator());
    builder_.SetInsertPoint(branch);
    llvm::Value*& mask = leaving_[from];
    if (mask == nullptr) {
      mask = mask_of(from);
      if (branch->isConditional()) {
        mask = vote(mask, branch->getCondition());
      }
    }
    builder_.CreateStore(mask, slot);
  }

  llvm::Value* vote(llvm::Value* mask, llvm::Value* choice) {
    return builder_.CreateCall(
        program_.agree,
        {mask, builder_.CreateZExt(choice, builder_.getInt32Ty())});
  }

  llvm::Value* rejoined_mask(int gate, int position) {
    llvm::Value* mask = mask_of(gate);
    if (barriers_before_[position] != barriers_before_[gate + 1]) {
      builder_.CreateCall(program_.rejoin, {mask});
    }
    return mask;
  }

  void define(int position, const Plan& plan) {
    switch (plan.way) {
      case Way::entry:
        at_start_of(order_[0]);
        builder_.CreateStore(function_.getName() == kernel_symbol
                                 ? static_cast<llvm::Value*>(
                                       builder_.CreateCall(program_.live_lanes))
                                 : builder_.CreateLoad(builder_.getInt32Ty(),
                                                       program_.passed_mask),
                             plan.slot);
        break;
      case Way::header:
        pass_on(order_.latch_of(position), plan.slot);
        [[fallthrough]];
      case Way::branch:
        pass_on(plan.source, plan.slot);
        break;
      case Way::gate:
        at_start_of(order_[position]);
        builder_.CreateStore(rejoined_mask(plan.source, position), plan.slot);
        break;
      case Way::gathering:
        gather(plan.source, position, plan.slot);
        break;
    }
  }

  /// Leads every edge from the blocks since the gate to this one, or beyond it,
  /// through one vote.
  void gather(int gate, int position, llvm::AllocaInst* slot) {
    llvm::LLVMContext& context = function_.getContext();
    llvm::BasicBlock* block = order_[position];
    llvm::SmallVector<llvm::Instruction*> branches;
    llvm::SmallPtrSet<llvm::BasicBlock*, 16> inside;
    for (llvm::BasicBlock* each = order_[gate]; each != block;
         each = each->getNextNode()) {
      branches.push_back(each->getTerminator());
      inside.insert(each);
    }
    auto* meeting =
        llvm::BasicBlock::Create(context, "gather", &function_, block);
    auto* parting =
        llvm::BasicBlock::Create(context, "bypass", &function_, block);
    builder_.SetInsertPoint(meeting);
    llvm::PHINode* target = builder_.CreatePHI(builder_.getInt32Ty(), 2);
    llvm::Value* arrives =
        builder_.CreateICmpEQ(target, builder_.getInt32(position));
    builder_.CreateStore(vote(rejoined_mask(gate, position), arrives), slot);
    builder_.CreateCondBr(arrives, block, parting);

    // An edge gets a block for each target, so that the phi can tell them
    // apart.
    llvm::MapVector<llvm::BasicBlock*, llvm::BasicBlock*> detours;
    for (llvm::Instruction* branch : branches) {
      for (unsigned index = 0; index < branch->getNumSuccessors(); ++index) {
        llvm::BasicBlock* to = branch->getSuccessor(index);
        if (inside.contains(to)) {
          continue;
        }
        llvm::BasicBlock*& detour = detours[to];
        if (detour == nullptr) {
          detour = llvm::BasicBlock::Create(context, "", &function_, meeting);
          llvm::BranchInst::Create(meeting, detour);
          target->addIncoming(builder_.getInt32(order_.position_of(to)),
                              detour);
        }
        branch->setSuccessor(index, detour);
      }
    }
    detours.erase(block);
    builder_.SetInsertPoint(parting);
    llvm::SwitchInst* onward =
        builder_.CreateSwitch(target, detours.front().first);
    for (const auto& [to, detour] : llvm::drop_begin(detours)) {
      onward->addCase(builder_.getInt32(order_.position_of(to)), to);
    }
  }

  llvm::Function& function_;
  const Program& program_;
  SourceOrder order_;
  llvm::IRBuilder<> builder_;
  std::map<int, Plan> plans_;
  llvm::DenseMap<int, llvm::Value*> leaving_;

  /// For each position, how many earlier blocks may wait at a barrier.
  std::vector<int> barriers_before_ = {0};
};

}  // namespace

void compute_active_lanes(llvm::Module& module) {
  llvm::Function* active = module.getFunction(operation::active_lanes);
  if (active == nullptr) {
    return;
  }
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Type* word = builder.getInt32Ty();
  llvm::FunctionCallee live =
      module.getOrInsertFunction(operation::live_lanes, word);
  auto& live_function = *llvm::cast<llvm::Function>(live.getCallee());
  live_function.setDoesNotAccessMemory();
  live_function.setDoesNotThrow();
  live_function.setWillReturn();
  live_function.setNotConvergent();
  if (!has_simd_operations(module)) {
    for (llvm::CallInst* call : calls_of(module, operation::active_lanes)) {
      builder.SetInsertPoint(call);
      call->replaceAllUsesWith(builder.CreateCall(live));
      call->eraseFromParent();
    }
    return;
  }
  llvm::Function* barrier = module.getFunction(operation::barrier);
  llvm::Function* after_arms = module.getFunction(operation::after_arms);
  Program program = {
      transitive_users(module, {active}),
      transitive_users(module, {barrier}),
      transitive_users(module, {after_arms}),
      new llvm::GlobalVariable(module, word, false,
                               llvm::GlobalValue::InternalLinkage,
                               builder.getInt32(0), "msl.lanes"),
      live,
      declare_operation(module, operation::agree, word, {word, word}),
      declare_operation(module, operation::rejoin, builder.getVoidTy(),
                        {word})};
  program.lane_users.insert(active);
  if (barrier != nullptr) {
    program.barrier_users.insert(barrier);
  }
  if (after_arms != nullptr) {
    program.arm_orderers.insert(after_arms);
  }
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() && program.lane_users.contains(&function)) {
      Masks(function, program).run();
    }
  }
}

}  // namespace metalloid::compiler
