// Makes the table of variables that the host reads. It ends with the constant
// tables, which a pointer of unknown origin may lead into.
//
//   @weights = constant [3 x float]
//   !check.variables = !{!{"sum", ...}}
//   =>
//   @__check_rows = [{""}, {"sum", ...}, {"weights", @weights, 12, ...}]
//   @__check_variables = {@__check_rows, 3}

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/check/variables.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

llvm::Constant* row_constant(llvm::Module& module, const VariableFacts& facts,
                             llvm::Constant* address = nullptr) {
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Constant* null = llvm::ConstantPointerNull::get(builder.getPtrTy());
  return llvm::ConstantStruct::getAnon(
      {string_constant(module, facts.name),
       facts.value_bits.empty() ? null
                                : string_constant(module, facts.value_bits),
       address != nullptr ? address : null, builder.getInt64(facts.size),
       builder.getInt64(facts.element_size),
       builder.getInt64(facts.record_size), builder.getInt64(facts.like_before),
       builder.getInt64(facts.like_after),
       builder.getInt32(static_cast<uint32_t>(facts.role)),
       builder.getInt32(facts.parameter), builder.getInt64(0), null});
}

const NamedPass define_variables_pass("define-variables", define_variables);

}  // namespace

void define_variables(llvm::Module& module) {
  llvm::SmallVector<llvm::GlobalVariable*> tables;
  for (llvm::GlobalVariable& global : module.globals()) {
    if (!global.getName().starts_with(hook_prefix) && !global.use_empty()) {
      tables.push_back(&global);
    }
  }
  std::vector<llvm::Constant*> rows = {row_constant(module, {})};
  for (const VariableFacts& facts : all_variables(module)) {
    rows.push_back(row_constant(module, facts));
  }
  for (llvm::GlobalVariable* table : tables) {
    rows.push_back(row_constant(
        module,
        {.role = __rt::Role::table,
         .size =
             module.getDataLayout().getTypeAllocSize(table->getValueType())},
        table));
  }
  llvm::GlobalVariable* array =
      define_table(module, __rt::variables_symbol, rows);
  array->setName("__check_rows");
  array->setLinkage(llvm::GlobalValue::ExternalLinkage);
}

}  // namespace metalloid::compiler::check
