// SROA drops an access that is outside its variable without a word, so this
// comes before it.
//
//   %a = alloca [4 x float]
//   store float 1.0, ptr (%a + 20)
//   =>
//   call void @__msl_fault(i64 site, i64 20, i64 16)
#include "compiler/passes/guards/guards.h"
#include "compiler/passes/guards/sites.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

void report_if_outside(const MemoryAccess& access) {
  llvm::Instruction& instruction = access.instruction();
  const llvm::DataLayout& layout = instruction.getDataLayout();
  llvm::APInt offset(
      layout.getIndexTypeSizeInBits(access.pointer->get()->getType()), 0);
  auto* local = llvm::dyn_cast<llvm::AllocaInst>(
      access.pointer->get()->stripAndAccumulateConstantOffsets(
          layout, offset, /*AllowNonInbounds=*/true));
  const auto size =
      local != nullptr ? size_of_object(*local, layout) : std::nullopt;
  const auto bytes = size ? access.fixed_bytes() : std::nullopt;
  if (!size || !bytes || *bytes == 0 ||
      (offset.ult(*size) &&
       (!access.is_write || (offset + *bytes).ule(*size)))) {
    return;
  }
  // The checker names its variables to its hooks, and makes its own report.
  if (llvm::any_of(local->users(), [](llvm::User* user) {
        return llvm::isa<llvm::CallInst>(user) &&
               llvm::cast<llvm::CallInst>(user)
                   ->getCalledOperand()
                   ->getName()
                   .starts_with("__check_");
      })) {
    return;
  }
  llvm::IRBuilder<> builder(&instruction);
  report_fault(builder,
               builder.getInt64(place_of(access) | name_of_object(*local)),
               builder.getInt(offset), builder.getInt64(*size));
  if (llvm::isa<llvm::LoadInst>(instruction)) {
    instruction.replaceAllUsesWith(
        llvm::Constant::getNullValue(instruction.getType()));
  }
  if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction)) {
    instruction.eraseFromParent();
  }
}

const NamedPass constant_overruns_pass("report-constant-overruns",
                                       report_constant_overruns);

}  // namespace

void report_constant_overruns(llvm::Module& module) {
  for (llvm::Function& function : module) {
    llvm::for_each(accesses_in(function), report_if_outside);
  }
}

}  // namespace metalloid::compiler
