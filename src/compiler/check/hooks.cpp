#include "compiler/check/hooks.h"

#include <llvm/IR/InstIterator.h>

#include "compiler/check/mark_source.h"
#include "compiler/passes/kernel.h"

namespace metalloid::compiler::check {

void HookBuilder::move_after(llvm::Instruction& instruction) {
  SetInsertPoint(instruction.getNextNode());
  SetCurrentDebugLocation(instruction.getDebugLoc());
}

llvm::CallInst* HookBuilder::hook(llvm::StringRef name,
                                  llvm::ArrayRef<llvm::Value*> arguments,
                                  llvm::Type* result) {
  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Value* argument : arguments) {
    types.push_back(argument->getType());
  }
  // Two calls that were merged would lose their lines.
  llvm::AttrBuilder wanted(getContext());
  wanted.addAttribute(llvm::Attribute::NoMerge);
  wanted.addAttribute(llvm::Attribute::NoUnwind);
  // make_neutral() narrows no access across a call that may write. This one is
  // still never deleted, since it may not return.
  if (!llvm::is_contained(types, getPtrTy())) {
    wanted.addMemoryAttr(llvm::MemoryEffects::none());
  }
  const auto attributes = llvm::AttributeList::get(
      getContext(), llvm::AttributeList::FunctionIndex, wanted);
  return CreateCall(
      GetInsertBlock()->getModule()->getOrInsertFunction(
          (hook_prefix + name).str(),
          llvm::FunctionType::get(result != nullptr ? result : getVoidTy(),
                                  types, false),
          attributes),
      arguments);
}

void HookBuilder::report(llvm::Value* holds, __rt::Event event, llvm::Value* a,
                         llvm::Value* b, char sign) {
  if (holds == getFalse()) {
    return;
  }
  hook("report",
       {CreateZExt(holds, getInt32Ty()), getInt32(static_cast<uint32_t>(event)),
        a != nullptr ? wide(a) : getInt64(0),
        b != nullptr ? wide(b) : getInt64(0),
        getInt32(static_cast<uint8_t>(sign)), site()});
}

llvm::Value* HookBuilder::component(llvm::Value* value, unsigned index) {
  return value->getType()->isVectorTy() ? CreateExtractElement(value, index)
                                        : value;
}

unsigned components_in(const llvm::Value& value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value.getType());
  return vector != nullptr ? vector->getNumElements() : 1;
}

bool is_library(const llvm::Function& function) {
  return function.hasFnAttribute(library_attribute);
}

bool is_signed_mark(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  return call != nullptr &&
         call->getCalledOperand()->getName().starts_with(signed_mark);
}

bool is_signed(const llvm::Instruction& operation) {
  return operation.hasNoSignedWrap() ||
         is_signed_mark(*operation.getOperand(1));
}

std::vector<llvm::Instruction*> instructions_of(llvm::Module& module) {
  std::vector<llvm::Instruction*> all;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      all.push_back(&instruction);
    }
  }
  return all;
}

llvm::Constant* string_constant(llvm::Module& module, llvm::StringRef text) {
  return llvm::IRBuilder<>(module.getContext())
      .CreateGlobalString(text, hook_prefix + "text", 0, &module);
}

llvm::Constant* variable_row(llvm::Module& module, llvm::StringRef name,
                             uint64_t size, uint64_t element_size,
                             __rt::Form form) {
  llvm::IRBuilder<> builder(module.getContext());
  return llvm::ConstantStruct::getAnon(
      {string_constant(module, name), builder.getInt64(size),
       builder.getInt64(element_size),
       builder.getInt32(static_cast<uint32_t>(form)),
       llvm::ConstantPointerNull::get(builder.getPtrTy())});
}

llvm::GlobalVariable* define_table(llvm::Module& module, llvm::StringRef name,
                                   llvm::ArrayRef<llvm::Constant*> rows) {
  llvm::IRBuilder<> builder(module.getContext());
  const auto define = [&](const llvm::Twine& symbol, llvm::Constant* value,
                          llvm::GlobalValue::LinkageTypes linkage) {
    return new llvm::GlobalVariable(module, value->getType(), false, linkage,
                                    value, symbol);
  };
  llvm::Type* row = rows.empty() ? builder.getInt64Ty() : rows[0]->getType();
  llvm::GlobalVariable* array = define(
      name + ".rows",
      llvm::ConstantArray::get(llvm::ArrayType::get(row, rows.size()), rows),
      llvm::GlobalValue::InternalLinkage);
  define(name,
         llvm::ConstantStruct::getAnon({array, builder.getInt64(rows.size())}),
         llvm::GlobalValue::ExternalLinkage);
  return array;
}

}  // namespace metalloid::compiler::check
