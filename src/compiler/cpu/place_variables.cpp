// Moves threadgroup variables to memory that the host keeps for each of its
// threads, which runs one group at a time.
//
//   @tile = addrspace(3) global [8 x float] undef
//   define void @msl.kernel(ptr %out)
//     load float, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
//   =>
//   define void @msl.kernel(ptr %variables, ptr %out)
//     %tile = getelementptr inbounds i8, ptr %variables, i64 0
//     load float, ptr %tile

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/cpu/passes.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

// What the host's memory is aligned to.
constexpr uint64_t line_bytes = 64;

void replace(llvm::GlobalVariable& variable, llvm::Value* address,
             llvm::IRBuilder<>& builder) {
  for (llvm::User* user : variable.users()) {
    if (llvm::isa<llvm::AddrSpaceCastInst>(user)) {
      user->replaceAllUsesWith(address);
    }
  }
  variable.replaceAllUsesWith(
      builder.CreateAddrSpaceCast(address, variable.getType()));
  variable.eraseFromParent();
}

const NamedPass place_variables_pass("place-variables",
                                     [](llvm::Module& module) {
                                       place_variables(module);
                                     });

}  // namespace

uint64_t place_variables(llvm::Module& module) {
  llvm::Argument* memory = prepend_parameter(module, "variables");
  llvm::SmallVector<llvm::Constant*> variables;
  llvm::Align strictest(line_bytes);
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (variable.getAddressSpace() == threadgroup_space) {
      variables.push_back(&variable);
      strictest = std::max(strictest, variable.getAlign().valueOrOne());
    }
  }
  llvm::convertUsersOfConstantsToInstructions(variables);

  llvm::IRBuilder<> builder(
      &*memory->getParent()->getEntryBlock().getFirstInsertionPt());
  const uint64_t slack = strictest.value() - line_bytes;
  llvm::Value* start = memory;
  if (slack != 0) {
    start = builder.CreateIntrinsic(
        memory->getType(), llvm::Intrinsic::ptrmask,
        {builder.CreatePtrAdd(memory, builder.getInt64(slack)),
         builder.getInt64(-strictest.value())});
  }
  uint64_t end = 0;
  for (llvm::Constant* constant : variables) {
    auto& variable = *llvm::cast<llvm::GlobalVariable>(constant);
    const uint64_t offset = llvm::alignTo(
        end, std::max(line_bytes, variable.getAlign().valueOrOne().value()));
    end = offset +
          module.getDataLayout().getTypeAllocSize(variable.getValueType());
    replace(variable,
            builder.CreateInBoundsPtrAdd(start, builder.getInt64(offset),
                                         variable.getName()),
            builder);
  }
  return end + slack;
}

}  // namespace metalloid::compiler::cpu
