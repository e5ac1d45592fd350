#include "compiler/check/variables.h"

#include <llvm/IR/IRBuilder.h>

namespace metalloid::compiler::check {
namespace {

constexpr llvm::StringLiteral list_name = "check.variables";

}  // namespace

__rt::Row add_variable(llvm::Module& module, const VariableFacts& facts) {
  llvm::LLVMContext& context = module.getContext();
  llvm::SmallVector<llvm::Metadata*> parts = {
      llvm::MDString::get(context, facts.name),
      llvm::MDString::get(context, facts.value_bits)};
  for (const uint64_t number :
       {static_cast<uint64_t>(facts.role), facts.size, facts.element_size,
        facts.record_size, facts.like_before, facts.like_after,
        uint64_t{facts.parameter}}) {
    parts.push_back(llvm::ConstantAsMetadata::get(
        llvm::IRBuilder<>(context).getInt64(number)));
  }
  llvm::NamedMDNode* list = module.getOrInsertNamedMetadata(list_name);
  list->addOperand(llvm::MDNode::get(context, parts));
  return list->getNumOperands();
}

VariableFacts variable_at(const llvm::Module& module, __rt::Row row) {
  const llvm::MDNode& node =
      *module.getNamedMetadata(list_name)->getOperand(row - 1);
  const auto text = [&](unsigned index) {
    return llvm::cast<llvm::MDString>(node.getOperand(index))
        ->getString()
        .str();
  };
  const auto number = [&](unsigned index) {
    return llvm::mdconst::extract<llvm::ConstantInt>(node.getOperand(index))
        ->getZExtValue();
  };
  return {text(0),
          static_cast<__rt::Role>(number(2)),
          number(3),
          number(4),
          text(1),
          number(5),
          number(6),
          number(7),
          static_cast<uint32_t>(number(8))};
}

std::vector<VariableFacts> all_variables(const llvm::Module& module) {
  std::vector<VariableFacts> all;
  const llvm::NamedMDNode* list = module.getNamedMetadata(list_name);
  while (list != nullptr && all.size() < list->getNumOperands()) {
    all.push_back(variable_at(module, static_cast<__rt::Row>(all.size() + 1)));
  }
  return all;
}

}  // namespace metalloid::compiler::check
