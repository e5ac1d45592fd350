// Marks the accesses that are within their objects in any launch, and guards
// the others to private arrays and constant tables. That has to come before
// LLVM unrolls loops, since it then drops what is outside a variable.
//
//   store float %x, ptr (%a + 4 * %i)
//   =>
//   br i1 (4 * %i <u 13), label %within, label %outside
//   within:
//     store float %x, ptr (%a + 4 * %i)
//   outside:
//     call void @__msl_fault(i64 site, i64 (4 * %i), i64 16)
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/intervals.h"
#include "compiler/passes/guards/bounds.h"
#include "compiler/passes/guards/marks.h"
#include "compiler/passes/guards/sites.h"
#include "compiler/passes/guards/terms.h"

namespace metalloid::compiler {
namespace {

constexpr uint64_t largest_group = 1024;

class StaticProver {
 public:
  StaticProver(llvm::Function& function, const msl::BuiltIns& built_ins)
      : terms_(function),
        evaluator_(terms_.terms(), {}),
        built_ins_(built_ins) {}

  bool proves(const MemoryAccess& access, uint64_t size) {
    const auto bytes = access.fixed_bytes();
    if (!bytes) {
      return false;
    }
    const llvm::BasicBlock& block = *access.instruction().getParent();
    const uint16_t offset = terms_.term_of(*access.pointer, block);
    const auto holds_under = [&](std::span<const msl::Condition> conditions) {
      const auto reach = evaluator_.bound(offset, conditions, built_ins_);
      return !reach || (reach->low >= 0 && reach->high + *bytes <= size);
    };
    return holds_under({}) || holds_under(terms_.path_to(block).conditions);
  }

 private:
  TermBuilder terms_;
  msl::TermEvaluator evaluator_;
  const msl::BuiltIns& built_ins_;
};

void mark_unguarded(llvm::Value& object) {
  llvm::MDNode* mark = llvm::MDNode::get(object.getContext(), {});
  if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(&object)) {
    local->setMetadata(unguarded_mark, mark);
  } else if (auto* table = llvm::dyn_cast<llvm::GlobalVariable>(&object)) {
    table->setMetadata(unguarded_mark, mark);
  }
}

/// A table of functions gives null for an index outside it.
void guard_call(llvm::CallInst& call) {
  llvm::IRBuilder<> builder(&call);
  llvm::Instruction* within = nullptr;
  llvm::Instruction* outside = nullptr;
  const uint64_t site = site_of_call(call);
  llvm::SplitBlockAndInsertIfThenElse(
      builder.CreateIsNotNull(call.getCalledOperand()), &call, &within,
      &outside);
  if (!call.use_empty()) {
    builder.SetInsertPoint(&call);
    llvm::PHINode* result = builder.CreatePHI(call.getType(), 2);
    call.replaceAllUsesWith(result);
    result->addIncoming(&call, within->getParent());
    result->addIncoming(llvm::Constant::getNullValue(call.getType()),
                        outside->getParent());
  }
  call.moveBefore(within->getIterator());
  builder.SetInsertPoint(outside);
  report_fault(builder, builder.getInt64(site), builder.getInt64(0),
               builder.getInt64(0));
}

void guard_in(llvm::Function& function, const msl::BuiltIns& built_ins) {
  StaticProver prover(function, built_ins);
  std::vector<std::pair<MemoryAccess, Origins>> unproved;
  for (const MemoryAccess& access : accesses_in(function)) {
    Origins origins = origins_of(*access.pointer);
    const auto size =
        origins.size() == 1
            ? size_of_object(*origins.front(), function.getDataLayout())
            : std::nullopt;
    if (size && prover.proves(access, *size)) {
      access.instruction().setMetadata(
          within_mark(access), llvm::MDNode::get(function.getContext(), {}));
    } else if (llvm::all_of(llvm::make_pointee_range(origins), is_private)) {
      unproved.emplace_back(access, std::move(origins));
    } else {
      llvm::for_each(llvm::make_pointee_range(origins), mark_unguarded);
    }
  }
  llvm::SmallVector<llvm::CallInst*> indirect_calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call != nullptr && call->isIndirectCall()) {
      indirect_calls.push_back(call);
    } else if (llvm::isa<llvm::AllocaInst>(instruction) &&
               is_lost(instruction)) {
      mark_unguarded(instruction);
    }
  }
  BoundsBuilder bounds(function);
  // From the last, since each splits its block and moves all that follows.
  std::ranges::reverse(unproved);
  std::ranges::stable_partition(unproved,
                                [](auto& each) { return each.first.is_write; });
  for (const auto& [access, origins] : unproved) {
    branch_around(access, bounds.guard_for(access, origins));
  }
  llvm::for_each(llvm::make_pointee_range(indirect_calls), guard_call);
}

}  // namespace

void guard_private_accesses(Kernel& kernel, const msl::Variant& variant) {
  if (variant.is_unchecked) {
    return;
  }
  const auto [x, y, z] = variant.group_size;
  const uint64_t most = kernel.entry.max_group_size;
  const msl::BuiltIns built_ins({x, y, z}, most != 0 ? most : largest_group);
  for (llvm::GlobalVariable& global : kernel.module->globals()) {
    if (is_lost(global)) {
      mark_unguarded(global);
    }
  }
  for (llvm::Function& function : *kernel.module) {
    if (!function.isDeclaration()) {
      guard_in(function, built_ins);
    }
  }
}

}  // namespace metalloid::compiler
