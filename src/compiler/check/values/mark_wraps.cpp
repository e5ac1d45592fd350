// Marks the operations in which a value may wrap: unsigned sums and products,
// shifts, and the user's cuts to 32 or 16 bits. Later, signs no longer show,
// and LLVM makes cuts of its own. The mark says whether a cut is spelt out.
//
//   %start = mul i32 %row, %stride
//   %index = trunc i64 (call @__check_cast.u64(i64 %offset)) to i32
//   =>
//   %start = mul i32 %row, %stride, !check.wraps !{i32 0}
//   %index = trunc i64 %offset to i32, !check.wraps !{i32 1}

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/check/source/mark_source.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

bool can_wrap(const llvm::Instruction& operation) {
  const unsigned bits = operation.getType()->getScalarSizeInBits();
  if (bits != 32 && bits != 16) {
    return false;
  }
  switch (operation.getOpcode()) {
    case llvm::Instruction::Add:
    case llvm::Instruction::Mul:
      return !is_signed(operation);
    case llvm::Instruction::Shl:
      return true;
    case llvm::Instruction::Trunc:
      // The library converts vectors for the user.
      return is_library(*operation.getFunction())
                 ? operation.getType()->isVectorTy()
                 : operation.getFunction()->getName() != kernel_symbol;
    default:
      return false;
  }
}

const NamedPass mark_wraps_pass("mark-wraps", mark_wraps);

}  // namespace

void mark_wraps(llvm::Module& module) {
  const std::vector<llvm::Instruction*> all = instructions_of(module);
  for (llvm::Instruction* instruction : all) {
    if (can_wrap(*instruction)) {
      set_number(*instruction, wraps_metadata,
                 llvm::isa<llvm::TruncInst>(instruction) &&
                         is_call_of(*instruction->getOperand(0), cast_mark)
                     ? 1
                     : 0);
    }
  }
  remove_marks(module, cast_mark);
}

}  // namespace metalloid::compiler::check
