// Reports each unsigned 32-bit sum, product and shift of the user's that wraps.
// Most are hashes, so the host also hears of what is made of integers and of
// which become offsets, and blames only a wrap that reaches an address.
//
//   %start = mul i32 %row, %stride
//   %p = getelementptr float, ptr %x, i64 %offset
//   =>
//   %start = mul i32 %row, %stride
//   call void @__check_derive(i64 %row, i64 %stride, i64 %start)
//   call void @__check_product(i32 %row, i32 %stride, i32 %site)
//   call void @__check_offset(i64 %offset, i32 %site)
//   %p = getelementptr float, ptr %x, i64 %offset

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

void follow_result(llvm::BinaryOperator& operation) {
  const unsigned opcode = operation.getOpcode();
  const unsigned bits = operation.getType()->getScalarSizeInBits();
  const bool is_shift = opcode == llvm::Instruction::Shl;
  if (bits < 32 || (!is_shift && opcode != llvm::Instruction::Add &&
                    opcode != llvm::Instruction::Mul)) {
    return;
  }
  const bool may_wrap = bits == 32 && (is_shift || !is_signed(operation));
  HookBuilder builder(&operation);
  builder.move_after(operation);
  for (unsigned index = 0; index < components_in(operation); ++index) {
    llvm::Value* a = builder.component(operation.getOperand(0), index);
    llvm::Value* b = builder.component(operation.getOperand(1), index);
    if (!is_shift) {
      builder.hook("derive",
                   {builder.wide(a), builder.wide(b),
                    builder.wide(builder.component(&operation, index))});
    }
    if (may_wrap) {
      builder.hook(is_shift                           ? "shift"
                   : opcode == llvm::Instruction::Add ? "sum"
                                                      : "product",
                   {a, b, builder.site()});
    }
  }
}

void follow_offsets(llvm::GetElementPtrInst& address) {
  for (llvm::Value* index : address.indices()) {
    const llvm::Value* narrow =
        llvm::isa<llvm::ZExtInst, llvm::SExtInst>(index)
            ? llvm::cast<llvm::User>(index)->getOperand(0)
            : index;
    if (!llvm::isa<llvm::Constant>(index) &&
        narrow->getType()->getScalarSizeInBits() >= 32) {
      HookBuilder builder(&address);
      builder.hook("offset", {builder.wide(index), builder.site()});
    }
  }
}

const NamedPass follow_wraps_pass("follow-wraps", follow_wraps);

}  // namespace

void follow_wraps(llvm::Module& module) {
  for (llvm::Instruction* instruction : instructions_of(module)) {
    if (is_library(*instruction->getFunction())) {
      continue;
    }
    if (auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(instruction)) {
      follow_result(*operation);
    } else if (auto* address =
                   llvm::dyn_cast<llvm::GetElementPtrInst>(instruction)) {
      follow_offsets(*address);
    }
  }
}

}  // namespace metalloid::compiler::check
