// Compares each index with the extent of its array or vector. This finds an
// overrun that stays within a variable or a buffer, such as from one row into
// the next. An address may be just past the end, as long as nothing is there.
//
//   %p = getelementptr [4 x float], ptr %a, i64 0, i64 %i
//   load float, ptr %p
//   =>
//   %outside = icmp uge i64 %i, 4
//   call void @__check_report(%outside, bad_index, %i, 4, 'a', %site)

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/check/source/mark_source.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

bool is_accessed(const llvm::Value& address) {
  return llvm::any_of(address.users(), [&](const llvm::User* user) {
    if (const auto* part = llvm::dyn_cast<llvm::GetElementPtrInst>(user)) {
      return part->getNumIndices() > 1 && is_accessed(*part);
    }
    return llvm::getLoadStorePointerOperand(user) == &address ||
           llvm::isa<llvm::MemIntrinsic>(user);
  });
}

void check_index(llvm::Instruction& user, llvm::Value* index, uint64_t extent,
                 bool may_be_end, char kind) {
  HookBuilder builder(&user);
  index = builder.CreateSExtOrTrunc(index, builder.getInt64Ty());
  builder.report(builder.CreateICmpUGE(
                     index, builder.getInt64(extent + (may_be_end ? 1 : 0))),
                 __rt::Event::bad_index, index, builder.getInt64(extent), kind);
}

void check_element(llvm::GetElementPtrInst& address) {
  const auto* array =
      llvm::dyn_cast<llvm::ArrayType>(address.getSourceElementType());
  // Generated code declares a buffer of any length as an array of one element.
  if (array != nullptr && array->getNumElements() > 1 &&
      address.getNumIndices() == 2) {
    check_index(address, address.getOperand(2), array->getNumElements(),
                !is_accessed(address), 'a');
  }
}

const NamedPass check_indices_pass("check-indices", check_indices);

}  // namespace

void check_indices(llvm::Module& module) {
  for (llvm::Instruction* instruction : instructions_of(module)) {
    if (auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(instruction)) {
      check_element(*address);
    } else if (llvm::isa<llvm::ExtractElementInst, llvm::InsertElementInst>(
                   instruction) &&
               !is_library(*instruction->getFunction())) {
      check_index(*instruction,
                  instruction->getOperand(instruction->getNumOperands() - 1),
                  components_in(*instruction->getOperand(0)), false, 'v');
    } else if (is_call_of(*instruction, index_mark)) {
      const auto number = [&](unsigned index) {
        return llvm::cast<llvm::ConstantInt>(instruction->getOperand(index))
            ->getZExtValue();
      };
      check_index(*instruction, instruction->getOperand(0), number(1), false,
                  static_cast<char>(number(2)));
    }
  }
  remove_marks(module, index_mark);
}

}  // namespace metalloid::compiler::check
