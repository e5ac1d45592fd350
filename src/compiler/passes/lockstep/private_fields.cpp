#include "compiler/passes/lockstep/private_fields.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace metalloid::compiler {
namespace {

constexpr int64_t whole_variable = int64_t{1} << 32;

}  // namespace

/// Here an extent is of the places at which an address may be.
PrivateFields::Extent PrivateFields::moved(
    Extent start, const llvm::GetElementPtrInst& step) {
  const llvm::DataLayout& layout = step.getDataLayout();
  llvm::APInt offset(64, 0);
  if (step.accumulateConstantOffset(layout, offset)) {
    return {start.begin + offset.getSExtValue(),
            start.end + offset.getSExtValue(), start.is_fixed};
  }
  // An index stays within its array, unless it is applied to a pointer.
  const auto* first = llvm::dyn_cast<llvm::Constant>(step.getOperand(1));
  llvm::Type* array = step.getSourceElementType();
  if (first == nullptr || !first->isNullValue()) {
    return {-whole_variable, whole_variable, false};
  }
  const uint64_t room = layout.getTypeAllocSize(array) -
                        layout.getTypeAllocSize(step.getResultElementType());
  return {start.begin, start.end + static_cast<int64_t>(room), false};
}

void PrivateFields::follow(llvm::Value& address, Extent start,
                           Variable& variable) {
  for (const llvm::Use& use : address.uses()) {
    auto* user = llvm::cast<llvm::Instruction>(use.getUser());
    const auto covering = [&](uint64_t bytes) {
      return Extent{start.begin, start.end + static_cast<int64_t>(bytes),
                    start.is_fixed};
    };
    const auto accessed = [&] {
      return covering(
          user->getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(user)));
    };
    if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(user)) {
      follow(*step, moved(start, *step), variable);
    } else if (auto* load = llvm::dyn_cast<llvm::LoadInst>(user)) {
      variable.reads[load] = accessed();
    } else if (llvm::isa<llvm::StoreInst>(user) && use.getOperandNo() == 1) {
      variable.writes.emplace_back(user, accessed());
    } else if (auto* copy = llvm::dyn_cast<llvm::MemIntrinsic>(user)) {
      const auto bytes = copy->getLengthInBytes();
      if (use.getOperandNo() == 0) {
        variable.writes.emplace_back(
            user, covering(bytes ? bytes->getZExtValue() : whole_variable));
      }
    } else if (!llvm::isa<llvm::LifetimeIntrinsic>(user)) {
      variable.has_escaped = true;
    }
  }
}

const PrivateFields::Variable* PrivateFields::variable_of(
    llvm::LoadInst& load) {
  llvm::Value* object = llvm::getUnderlyingObject(load.getPointerOperand(), 0);
  if (!llvm::isa<llvm::AllocaInst>(object)) {
    return nullptr;
  }
  const auto [found, is_new] = variables_.try_emplace(object);
  if (is_new) {
    follow(*object, {}, found->second);
  }
  return found->second.has_escaped ? nullptr : &found->second;
}

PrivateFields::Stores PrivateFields::sources_of(llvm::LoadInst& load) {
  const Variable* variable = variable_of(load);
  if (variable == nullptr) {
    return {};
  }
  const Extent read = variable->reads.at(&load);
  Stores stores;
  for (const auto& [write, extent] : variable->writes) {
    if (extent.begin < read.end && read.begin < extent.end) {
      auto* store = llvm::dyn_cast<llvm::StoreInst>(write);
      if (store == nullptr || llvm::getLoadStoreType(store) != load.getType()) {
        return {};
      }
      stores.push_back(store);
    }
  }
  return stores;
}

llvm::Value* PrivateFields::value_of(llvm::LoadInst& load) {
  const Stores stores = sources_of(load);
  if (stores.size() != 1 || !dominators_.dominates(stores[0], &load)) {
    return nullptr;
  }
  const Variable& variable = *variable_of(load);
  const Extent read = variable.reads.at(&load);
  const bool is_exact = llvm::any_of(variable.writes, [&](const auto& write) {
    return write.first == stores[0] && write.second.is_fixed && read.is_fixed &&
           write.second.begin == read.begin;
  });
  return is_exact ? stores[0]->getValueOperand() : nullptr;
}

}  // namespace metalloid::compiler
