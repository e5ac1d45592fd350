#include "compiler/passes/lockstep/keep_lanes_in_step.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/IRBuilder.h>

#include <set>

#include "compiler/passes/analysis/skipped_barriers.h"
#include "compiler/passes/fold_uniform_votes.h"
#include "compiler/passes/lockstep/hazards.h"
#include "compiler/passes/lockstep/stepped_copy.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

bool has_threadgroup_memory(const Kernel& kernel) {
  return llvm::any_of(kernel.entry.parameters, msl::is_host_sized_memory) ||
         llvm::any_of(kernel.module->globals(), [](const auto& global) {
           return global.getAddressSpace() == threadgroup_space;
         });
}

/// Each comes as late as it can, so that it serves later accesses too. Those
/// within a turn of a loop come first, since they may serve between turns.
std::vector<Hazards::Meeting> choose_barriers(llvm::Function& kernel,
                                              const msl::Entry& entry) {
  Hazards hazards(kernel, entry);
  llvm::DenseMap<const llvm::BasicBlock*, size_t> ranks;
  for (const llvm::BasicBlock* block :
       llvm::ReversePostOrderTraversal<llvm::Function*>(&kernel)) {
    ranks.try_emplace(block, ranks.size());
  }
  auto accesses = llvm::to_vector(llvm::make_pointer_range(hazards.accesses()));
  std::ranges::stable_sort(accesses, {}, [&](const SharedAccess* access) {
    return ranks.lookup(access->instruction->getParent());
  });
  llvm::SetVector<Hazards::Meeting, std::vector<Hazards::Meeting>,
                  std::set<Hazards::Meeting>>
      meetings;
  for (const bool follows_loops : {false, true}) {
    for (const SharedAccess* access : accesses) {
      for (auto meeting = hazards.find_before(*access, follows_loops);
           meeting && meetings.insert(*meeting);
           meeting = hazards.find_before(*access, follows_loops)) {
        hazards.note_barrier(*meeting);
      }
    }
  }
  return meetings.takeVector();
}

void add_barrier(llvm::Module& module, const Hazards::Meeting& meeting) {
  constexpr int threadgroup_flag = 2;
  llvm::IRBuilder<> builder(meeting.before);
  llvm::Type* word = builder.getInt32Ty();
  llvm::Value* lanes = meeting.lanes != nullptr
                           ? meeting.lanes
                           : builder.CreateCall(module.getOrInsertFunction(
                                 operation::live_lanes, word));
  builder.CreateCall(declare_operation(module, operation::simd_barrier,
                                       builder.getVoidTy(), {word, word}),
                     {lanes, builder.getInt32(threadgroup_flag)});
}

/// Takes the steps away. False if no barrier is needed in their place.
bool replace_steps(llvm::Module& module, const msl::Entry& entry) {
  // A loop whose votes were folded has left a phi of one mask.
  run_llvm_passes(module, "function(instsimplify)");
  const auto meetings =
      choose_barriers(*module.getFunction(kernel_symbol), entry);
  for (const Hazards::Meeting& meeting : meetings) {
    add_barrier(module, meeting);
  }
  for (const llvm::StringRef name : {operation::step, operation::after_arms}) {
    for (llvm::CallInst* call : calls_of(module, name)) {
      call->eraseFromParent();
    }
    if (llvm::Function* function = module.getFunction(name)) {
      function->eraseFromParent();
    }
  }
  fold_uniform_votes(module);
  return !meetings.empty();
}

const NamedPass in_step_pass("keep-lanes-in-step", [](llvm::Module& module) {
  replace_steps(module, {});
});

}  // namespace

void keep_lanes_in_step(Kernel& kernel,
                        llvm::function_ref<void(Kernel&)> lower) {
  if (!has_threadgroup_memory(kernel) &&
      kernel.module->getFunction(operation::barrier) == nullptr) {
    lower(kernel);
    return;
  }
  // A function that stayed apart would hide what it does through its pointers.
  for (llvm::Function& function : *kernel.module) {
    if (llvm::any_of(function.args(), [](const llvm::Argument& argument) {
          return argument.getType()->isPointerTy();
        })) {
      function.removeFnAttr(llvm::Attribute::NoInline);
    }
  }
  SteppedCopy copy(*kernel.module);
  Kernel stepped = {.entry = kernel.entry};
  lower(kernel);
  const bool lacks_masks = !has_simd_operations(*kernel.module) &&
                           SkippedBarriers(kernel.function()).precede_others;
  {
    Hazards hazards(kernel.function(), kernel.entry);
    const auto rivals = hazards.find_in_rival_arms();
    if (lacks_masks || !rivals.empty() ||
        llvm::any_of(hazards.accesses(), [&](const SharedAccess& access) {
          return hazards.find_before(access, true).has_value();
        })) {
      stepped.module = copy.with_steps(hazards.accesses(), rivals);
    }
  }
  copy.forget_numbers();
  if (stepped.module != nullptr) {
    if (lacks_masks) {
      // With any SIMD operation, each barrier is told its lanes.
      add_barrier(
          *stepped.module,
          {&*stepped.function().getEntryBlock().getFirstNonPHIOrDbgOrAlloca(),
           nullptr});
    }
    lower(stepped);
    if (replace_steps(*stepped.module, stepped.entry) || lacks_masks) {
      kernel.module = std::move(stepped.module);
      kernel.entry = std::move(stepped.entry);
    }
  }
}

}  // namespace metalloid::compiler
