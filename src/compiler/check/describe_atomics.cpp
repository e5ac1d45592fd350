// Notes on each atomic operation what the kernel makes of its result. A run
// shows which threads meet at a variable, but not whether one waits for the
// other there, holds a lock, or has just been lucky.
//
//   spin: %flag = load atomic i32, ptr %p
//         br (%flag == 0), label %spin, label %done
//   =>
//   spin: %flag = load atomic i32, ptr %p,
//                 !check.atomic !{reads | is_used | decides | waits}

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

constexpr int max_operand_depth = 8;

/// Where a result goes.
struct Flow {
  bool is_used = false;
  bool decides = false;
  bool ends_loop = false;
  bool is_stored = false;
  bool is_expected = false;

  /// To other threads, or to memory from which it may come back.
  bool is_passed_on = false;
};

Flow flow_of(const llvm::Instruction& operation, const llvm::Loop* loop) {
  Flow flow;
  llvm::SmallSetVector<const llvm::Instruction*, 16> values;
  values.insert(&operation);
  for (size_t next = 0; next < values.size(); ++next) {
    for (const llvm::Use& use : values[next]->uses()) {
      const auto* user = llvm::cast<llvm::Instruction>(use.getUser());
      if (user->isTerminator()) {
        flow.decides = true;
        flow.ends_loop |= loop != nullptr && loop->contains(user) &&
                          loop->isLoopExiting(user->getParent());
      } else if (llvm::isa<llvm::AtomicCmpXchgInst>(user)) {
        flow.is_expected = true;
      } else if (llvm::isa<llvm::StoreInst>(user) && use.getOperandNo() == 0) {
        flow.is_stored = true;
        flow.is_passed_on |= !llvm::isa<llvm::Argument>(
            llvm::getUnderlyingObject(user->getOperand(1), 0));
      } else if (llvm::isa<llvm::StoreInst, llvm::AtomicRMWInst>(user)) {
        flow.is_used = true;
        flow.is_stored |=
            llvm::isa<llvm::AtomicRMWInst>(user) && use.getOperandNo() == 1;
      } else if (!is_call_of(*user, "__check_report")) {
        values.insert(user);
      }
    }
  }
  flow.is_used |= flow.decides || flow.is_stored || flow.is_expected;
  return flow;
}

/// Whether it is worked out from values of which `is_leaf` holds.
template <class Test>
bool is_made_of(const llvm::Value* value, const Test& is_leaf, int depth = 0) {
  const auto* made = llvm::dyn_cast<llvm::Instruction>(value);
  if (made == nullptr || is_leaf(*made)) {
    return true;
  }
  return depth < max_operand_depth && !made->isAtomic() &&
         !llvm::isa<llvm::PHINode, llvm::CallInst, llvm::AllocaInst>(made) &&
         llvm::all_of(
             made->operand_values(),
             [&](const llvm::Value* each) {
               return is_made_of(each, is_leaf, depth + 1);
             });
}

/// The same in every thread.
bool is_uniform(const llvm::Value* value) {
  return is_made_of(value, [](const llvm::Instruction&) { return false; });
}

/// A flag that any thread may raise, or a link of a forest that is copied from
/// further up, as in union-find.
bool is_repeatable(const llvm::StoreInst& store,
                   const llvm::DominatorTree& tree) {
  const llvm::Value* value = store.getValueOperand();
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(value);
      load != nullptr && load->isAtomic()) {
    return llvm::getUnderlyingObject(load->getPointerOperand(), 0) ==
           llvm::getUnderlyingObject(store.getPointerOperand(), 0);
  }
  llvm::SmallVector<llvm::BasicBlock*> guarded;
  tree.getDescendants(const_cast<llvm::BasicBlock*>(store.getParent()),
                      guarded);
  return llvm::all_of(guarded, [](const llvm::BasicBlock* block) {
    return llvm::all_of(*block, [](const llvm::Instruction& each) {
      return llvm::isa<llvm::StoreInst>(each) ? is_uniform(each.getOperand(0))
                                              : !has_effect(each);
    });
  });
}

bool changes_nothing(const llvm::AtomicRMWInst& update) {
  using Update = llvm::AtomicRMWInst;
  const auto* operand = llvm::dyn_cast<llvm::Constant>(update.getValOperand());
  return operand != nullptr && operand->isNullValue() &&
         llvm::is_contained({Update::Add, Update::Sub, Update::Or, Update::Xor,
                             Update::UMax, Update::FAdd},
                            update.getOperation());
}

uint32_t flags_of(const llvm::Instruction& operation,
                  const llvm::DominatorTree& tree, const llvm::Loop* loop) {
  using namespace __rt;
  if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&operation)) {
    return atomic_writes |
           (is_repeatable(*store, tree) ? atomic_is_repeatable : 0U);
  }
  const Flow flow = flow_of(operation, loop);
  const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&operation);
  const auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&operation);
  const bool is_exchange =
      update != nullptr && update->getOperation() == llvm::AtomicRMWInst::Xchg;
  if (is_exchange && !flow.is_used) {
    return atomic_writes;
  }
  const bool is_load =
      swap == nullptr && (update == nullptr || changes_nothing(*update));
  const bool claims =
      flow.decides &&
      (is_exchange || (swap != nullptr && is_uniform(swap->getOperand(1))) ||
       (update != nullptr && !is_load &&
        update->getOperation() == llvm::AtomicRMWInst::Or));
  const bool waits =
      (claims || (is_load && flow.ends_loop && !flow.is_expected)) &&
      loop != nullptr &&
      is_made_of(operation.getOperand(0), [&](const llvm::Instruction& each) {
        return !loop->contains(&each);
      });
  uint32_t flags = atomic_reads;
  for (const auto& [holds, flag] :
       std::initializer_list<std::pair<bool, AtomicFlags>>{
           {!is_load, atomic_writes},
           {swap != nullptr, atomic_compares},
           {flow.is_used, atomic_is_used},
           {flow.decides || (!is_load && flow.is_passed_on), atomic_decides},
           {is_load && flow.is_stored && !flow.is_expected && !waits,
            atomic_is_data},
           {waits, atomic_waits},
           {claims, atomic_claims}}) {
    flags |= holds ? flag : 0U;
  }
  return flags;
}

const NamedPass describe_atomics_pass("describe-atomics", describe_atomics);

}  // namespace

void describe_atomics(llvm::Module& module) {
  for (llvm::Function* function : definitions_of(module)) {
    if (llvm::none_of(llvm::instructions(function),
                      [](const auto& each) { return each.isAtomic(); })) {
      continue;
    }
    const llvm::DominatorTree tree(*function);
    const llvm::LoopInfo loops(tree);
    for (llvm::Instruction& each : llvm::instructions(function)) {
      if (each.isAtomic() && !llvm::isa<llvm::FenceInst>(each)) {
        set_number(each, atomic_metadata,
                   flags_of(each, tree, loops.getLoopFor(each.getParent())));
      }
    }
  }
}

}  // namespace metalloid::compiler::check
