// Makes a local with no value undefined, each time that its declaration is
// passed, and likewise a temporary before its constructor and a function's
// result. A small one is filled with a marker, so that it can still go into
// registers. Its padding counts as defined.
//
//   call void @llvm.var.annotation(ptr %sum, "local:1")
//   call void @llvm.var.annotation(ptr %rows, "local:2")
//   =>
//   %marker = call i8 @__check_undefined(i32 1)
//   call void @llvm.memset(ptr %sum, i8 %marker, i64 4)
//   call void @__check_declare(ptr %rows, i32 2)

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/check/source/mark_source.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

constexpr uint64_t max_marked_bytes = 256;

/// 0 unless the annotation starts with the mark.
__rt::Row row_in(const llvm::Value* annotation, std::string_view mark) {
  llvm::StringRef text;
  __rt::Row row = 0;
  if (llvm::getConstantStringInfo(annotation, text) &&
      text.consume_front(mark)) {
    text.getAsInteger(10, row);
  }
  return row;
}

void make_undefined(HookBuilder& builder, llvm::Value* address, __rt::Row row) {
  const VariableFacts facts =
      variable_at(*builder.GetInsertBlock()->getModule(), row);
  if (facts.size > max_marked_bytes || facts.size > facts.element_size) {
    builder.hook("declare", {address, builder.getInt32(row)});
    return;
  }
  const std::string bits = facts.value_bits.empty()
                               ? std::string(facts.size, '\xff')
                               : facts.value_bits;
  llvm::Value* marker =
      builder.hook("undefined", {builder.getInt32(row)}, builder.getInt8Ty());
  for (size_t begin = 0, end = 0; begin < bits.size(); begin = end) {
    end = std::min(bits.find_first_not_of(bits[begin], begin), bits.size());
    const auto byte = static_cast<uint8_t>(bits[begin]);
    builder.CreateMemSet(
        builder.CreateConstGEP1_64(builder.getInt8Ty(), address, begin),
        byte == 0      ? builder.getInt8(0)
        : byte == 0xff ? marker
                       : builder.CreateAnd(marker, byte),
        end - begin, {});
  }
}

/// Each local that it declares goes into `named`.
void declare_named(llvm::Module& module,
                   llvm::SmallPtrSetImpl<llvm::Value*>& named) {
  for (llvm::Instruction* instruction : instructions_of(module)) {
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(instruction);
    if (call == nullptr ||
        call->getIntrinsicID() != llvm::Intrinsic::var_annotation) {
      continue;
    }
    if (const __rt::Row row = row_in(call->getArgOperand(1), local_mark)) {
      HookBuilder builder(call);
      named.insert(call->getArgOperand(0));
      make_undefined(builder, call->getArgOperand(0), row);
      call->eraseFromParent();
    }
  }
}

void declare_temporaries(llvm::Module& module,
                         llvm::SmallPtrSetImpl<llvm::Value*>& named) {
  const llvm::GlobalVariable* list =
      module.getNamedGlobal("llvm.global.annotations");
  if (list == nullptr) {
    return;
  }
  for (const llvm::Use& use : list->getInitializer()->operands()) {
    const auto& annotation = *llvm::cast<llvm::User>(use);
    const __rt::Row row = row_in(annotation.getOperand(1), constructor_mark);
    if (row == 0) {
      continue;
    }
    for (llvm::CallInst* call :
         calls_of(module, annotation.getOperand(0)->getName())) {
      llvm::Value* object = call->getArgOperand(0);
      if (llvm::isa<llvm::AllocaInst>(object) && !named.contains(object)) {
        HookBuilder builder(call);
        make_undefined(builder, object, row);
      }
    }
  }
}

/// A function may reach its end with no `return`.
void declare_result(llvm::ReturnInst& exit) {
  llvm::Function& function = *exit.getFunction();
  auto* load = llvm::dyn_cast_or_null<llvm::LoadInst>(exit.getReturnValue());
  auto* slot = load != nullptr
                   ? llvm::dyn_cast<llvm::AllocaInst>(load->getPointerOperand())
                   : nullptr;
  if (slot == nullptr || is_library(function) ||
      function.getSubprogram() == nullptr ||
      load->getType()->isAggregateType() || function.size() == 1) {
    return;
  }
  llvm::Module& module = *function.getParent();
  const uint64_t size =
      module.getDataLayout().getTypeStoreSize(load->getType());
  HookBuilder builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  make_undefined(
      builder, slot,
      add_variable(module,
                   {.name = function.getSubprogram()->getName().str() + "()",
                    .size = size,
                    .element_size = size}));
}

const NamedPass declare_locals_pass("declare-locals", declare_locals);

}  // namespace

void declare_locals(llvm::Module& module) {
  llvm::SmallPtrSet<llvm::Value*, 16> named;
  declare_named(module, named);
  declare_temporaries(module, named);
  for (llvm::Instruction* instruction : instructions_of(module)) {
    if (auto* exit = llvm::dyn_cast<llvm::ReturnInst>(instruction)) {
      declare_result(*exit);
    }
  }
}

}  // namespace metalloid::compiler::check
