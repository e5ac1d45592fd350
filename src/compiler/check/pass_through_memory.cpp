// A function that was not inlined gets its arguments, and gives its result,
// through memory that the host lends. The later passes follow bounds, wraps and
// undefined bits through memory, and so know nothing of calls.
//
//   %y = call float @f(ptr %p)
//   =>
//   %room = call ptr @__check_enter(i64 8, i32 %site)
//   store ptr %p, ptr %room
//   call void @f(ptr %room)
//   %y = load float, ptr %room
//   call void @__check_leave(ptr %room)

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

/// Where each argument goes. The last is the size of all, or of the result.
template <class Callable>
llvm::SmallVector<uint64_t> slots_of(const Callable& callable) {
  const llvm::DataLayout& layout = callable.getDataLayout();
  llvm::SmallVector<uint64_t> slots = {0};
  for (const auto [index, type] :
       llvm::enumerate(callable.getFunctionType()->params())) {
    llvm::Type* copied =
        callable.getParamByValType(static_cast<unsigned>(index));
    slots.push_back(llvm::alignTo(
        slots.back() +
            layout.getTypeAllocSize(copied != nullptr ? copied : type),
        32));
  }
  if (llvm::Type* result = callable.getFunctionType()->getReturnType();
      !result->isVoidTy()) {
    slots.back() =
        std::max<uint64_t>(slots.back(), layout.getTypeAllocSize(result));
  }
  return slots;
}

llvm::FunctionType* type_of_callee(llvm::IRBuilder<>& builder) {
  return llvm::FunctionType::get(builder.getVoidTy(), builder.getPtrTy(),
                                 false);
}

void pass_arguments(llvm::CallInst& call) {
  const llvm::SmallVector<uint64_t> slots = slots_of(call);
  HookBuilder builder(&call);
  llvm::Value* room =
      builder.hook("enter", {builder.getInt64(slots.back()), builder.site()},
                   builder.getPtrTy());
  for (unsigned index = 0; index + 1 < slots.size(); ++index) {
    llvm::Value* slot =
        builder.CreatePtrAdd(room, builder.getInt64(slots[index]));
    if (llvm::Type* copied = call.getParamByValType(index)) {
      builder.CreateMemCpy(slot, {}, call.getArgOperand(index), {},
                           call.getDataLayout().getTypeAllocSize(copied));
    } else {
      builder.CreateStore(call.getArgOperand(index), slot);
    }
  }
  builder.CreateCall(type_of_callee(builder), call.getCalledOperand(), room);
  if (!call.getType()->isVoidTy()) {
    call.replaceAllUsesWith(builder.CreateLoad(call.getType(), room));
  }
  builder.hook("leave", {room});
  call.eraseFromParent();
}

void take_arguments(llvm::Function& old) {
  const llvm::SmallVector<uint64_t> slots = slots_of(old);
  HookBuilder builder(&*old.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  llvm::Function* function = llvm::Function::Create(
      type_of_callee(builder), old.getLinkage(), "", old.getParent());
  function->takeName(&old);
  function->copyMetadata(&old, 0);
  llvm::Value* room = function->getArg(0);
  for (llvm::Argument& parameter : old.args()) {
    llvm::Value* slot = builder.CreatePtrAdd(
        room, builder.getInt64(slots[parameter.getArgNo()]));
    parameter.replaceAllUsesWith(
        parameter.hasByValAttr()
            ? slot
            : builder.CreateLoad(parameter.getType(), slot));
  }
  function->splice(function->end(), &old);
  for (llvm::BasicBlock& block : *function) {
    auto* exit = llvm::dyn_cast<llvm::ReturnInst>(block.getTerminator());
    if (exit != nullptr && exit->getReturnValue() != nullptr) {
      builder.SetInsertPoint(exit);
      builder.CreateStore(exit->getReturnValue(), room);
      builder.CreateRetVoid();
      exit->eraseFromParent();
    }
  }
  old.replaceAllUsesWith(function);
  old.eraseFromParent();
}

const NamedPass pass_through_memory_pass("pass-through-memory",
                                         pass_through_memory);

}  // namespace

void pass_through_memory(llvm::Module& module) {
  for (llvm::Instruction* instruction : instructions_of(module)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(instruction);
    if (call != nullptr && (call->getCalledFunction() == nullptr ||
                            !call->getCalledFunction()->isDeclaration())) {
      pass_arguments(*call);
    }
  }
  for (llvm::Function* function : definitions_of(module)) {
    if (function->getName() != kernel_symbol) {
      take_arguments(*function);
    }
  }
}

}  // namespace metalloid::compiler::check
