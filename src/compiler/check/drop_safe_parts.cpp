// A mark on a pointer into a local keeps the local in memory, where the later
// passes cannot see what becomes of its value. If every access through the
// pointer is surely inside, the mark goes, and the local may go into registers.
//
//   %p = call ptr @__check_part(ptr %old, i64 1, i64 4)
//   store i32 0, ptr %p
//   =>
//   the value 0

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/check/source/mark_source.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

// Each frees the pointers that the locals of the one before held.
constexpr int max_rounds = 4;

/// The bytes that a use of a pointer touches, if it does no more than that.
std::optional<uint64_t> bytes_touched(const llvm::Use& use) {
  const auto* user = llvm::cast<llvm::Instruction>(use.getUser());
  if (llvm::isa<llvm::LoadInst>(user) ||
      (llvm::isa<llvm::StoreInst>(user) && use.getOperandNo() == 1)) {
    return user->getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(user));
  }
  const auto* length =
      llvm::isa<llvm::MemIntrinsic>(user) || is_call_of(*user, part_mark)
          ? llvm::dyn_cast<llvm::ConstantInt>(user->getOperand(2))
          : nullptr;
  return length != nullptr ? std::optional(length->getZExtValue())
                           : std::nullopt;
}

bool stays_inside(const llvm::Value& pointer, const llvm::APInt& offset,
                  uint64_t size) {
  return llvm::all_of(pointer.uses(), [&](const llvm::Use& use) {
    if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(use.getUser())) {
      llvm::APInt next = offset;
      return step->accumulateConstantOffset(step->getDataLayout(), next) &&
             stays_inside(*step, next, size);
    }
    const std::optional<uint64_t> bytes = bytes_touched(use);
    return bytes && offset.ule(size) && *bytes <= size - offset.getZExtValue();
  });
}

bool drop_marks(llvm::Module& module) {
  bool has_dropped = false;
  for (llvm::CallInst* mark : calls_of(module, part_mark)) {
    const uint64_t size =
        llvm::cast<llvm::ConstantInt>(mark->getArgOperand(2))->getZExtValue();
    if (stays_inside(*mark, llvm::APInt(64, 0), size)) {
      mark->replaceAllUsesWith(mark->getArgOperand(0));
      mark->eraseFromParent();
      has_dropped = true;
    }
  }
  return has_dropped;
}

const NamedPass drop_safe_parts_pass("drop-safe-parts", drop_safe_parts);

}  // namespace

void drop_safe_parts(llvm::Module& module) {
  for (int round = 0; round < max_rounds && drop_marks(module); ++round) {
    run_llvm_passes(module, "function(sroa,sccp)");
  }
}

}  // namespace metalloid::compiler::check
