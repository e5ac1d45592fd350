#include "compiler/check/hooks.h"

#include <llvm/IR/InstIterator.h>

#include "compiler/check/source/mark_source.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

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

llvm::Value* HookBuilder::shuffle_like(const llvm::ShuffleVectorInst& shuffle,
                                       llvm::Value* a, llvm::Value* b) {
  llvm::SmallVector<int> picks;
  llvm::SmallVector<llvm::Constant*> is_given;
  for (const int pick : shuffle.getShuffleMask()) {
    picks.push_back(std::max(pick, 0));
    is_given.push_back(getInt1(pick >= 0));
  }
  llvm::Value* result = CreateShuffleVector(a, b, picks);
  return llvm::is_contained(is_given, getFalse())
             ? CreateSelect(llvm::ConstantVector::get(is_given), result,
                            llvm::Constant::getNullValue(result->getType()))
             : result;
}

unsigned components_in(const llvm::Value& value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value.getType());
  return vector != nullptr ? vector->getNumElements() : 1;
}

uint64_t size_of_local(const llvm::AllocaInst& local) {
  return local.getAllocationSize(local.getDataLayout())
      .value_or(llvm::TypeSize::getZero());
}

bool is_library(const llvm::Function& function) {
  return function.hasFnAttribute(library_attribute);
}

bool is_call_of(const llvm::Value& value, llvm::StringRef prefix) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  return call != nullptr &&
         call->getCalledOperand()->getName().starts_with(prefix);
}

void remove_marks(llvm::Module& module, llvm::StringRef prefix) {
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (!function.getName().starts_with(prefix)) {
      continue;
    }
    for (llvm::CallInst* call : calls_of(module, function.getName())) {
      call->replaceAllUsesWith(call->getArgOperand(0));
      call->eraseFromParent();
    }
    function.eraseFromParent();
  }
}

bool has_effect(const llvm::Instruction& instruction) {
  if (llvm::isa<llvm::LoadInst>(instruction) ||
      is_call_of(instruction, hook_prefix) ||
      is_call_of(instruction, operation::agree) ||
      is_call_of(instruction, operation::rejoin)) {
    return false;
  }
  return instruction.mayWriteToMemory();
}

void set_number(llvm::Instruction& instruction, llvm::StringRef kind,
                uint32_t number) {
  llvm::LLVMContext& context = instruction.getContext();
  instruction.setMetadata(
      kind, llvm::MDNode::get(
                context, llvm::ConstantAsMetadata::get(
                             llvm::IRBuilder<>(context).getInt32(number))));
}

std::optional<uint32_t> number_of(const llvm::Instruction& instruction,
                                  llvm::StringRef kind) {
  const llvm::MDNode* node = instruction.getMetadata(kind);
  if (node == nullptr) {
    return std::nullopt;
  }
  return llvm::mdconst::extract<llvm::ConstantInt>(node->getOperand(0))
      ->getZExtValue();
}

bool is_signed(const llvm::Instruction& operation) {
  return operation.hasNoSignedWrap() ||
         is_call_of(*operation.getOperand(1), signed_mark);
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

std::vector<llvm::Function*> definitions_of(llvm::Module& module) {
  std::vector<llvm::Function*> all;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) {
      all.push_back(&function);
    }
  }
  return all;
}

llvm::Constant* string_constant(llvm::Module& module, llvm::StringRef text) {
  return llvm::IRBuilder<>(module.getContext())
      .CreateGlobalString(text, hook_prefix + "text", 0, &module);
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
