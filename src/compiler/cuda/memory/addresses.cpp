#include "compiler/cuda/memory/addresses.h"

#include <llvm/Analysis/Utils/Local.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/cuda/passes.h"
#include "compiler/passes/kernel.h"

namespace metalloid::compiler::cuda {
namespace {

bool is_unchanging_buffer(const llvm::Value* object) {
  const auto* buffer = llvm::dyn_cast<llvm::Argument>(object);
  return buffer != nullptr && !buffer->hasByValAttr() &&
         buffer->hasNoAliasAttr() && buffer->onlyReadsMemory();
}

bool are_apart(const llvm::Value* a, const llvm::Value* b) {
  const auto is_known = [](const llvm::Value* object) {
    return llvm::isa<llvm::Argument, llvm::AllocaInst, llvm::GlobalVariable>(
        object);
  };
  const auto may_be_shared = [](const llvm::Value* object) {
    const auto* buffer = llvm::dyn_cast<llvm::Argument>(object);
    return buffer != nullptr && !buffer->hasNoAliasAttr() &&
           !buffer->hasByValAttr();
  };
  return a != b && is_known(a) && is_known(b) &&
         !(may_be_shared(a) && may_be_shared(b));
}

bool is_matrix_access(const llvm::CallInst& call, llvm::StringRef kind) {
  return call.getCalledOperand()->getName().starts_with(
      ("__msl_matrix_" + kind).str());
}

int64_t size_of(llvm::Instruction& access) {
  return static_cast<int64_t>(
      access.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&access)));
}

}  // namespace

void Address::add_index(llvm::Value* index, int64_t scale) {
  using namespace llvm::PatternMatch;
  llvm::Value* narrow = nullptr;
  uintptr_t extension = 0;
  if (match(index, m_ZExtOrSExt(m_Value(narrow))) &&
      llvm::isa<llvm::Instruction>(index)) {
    if (has_narrow_index_) {
      shape.insert(shape.end(), {reinterpret_cast<uintptr_t>(index),
                                 static_cast<uintptr_t>(scale)});
      return;
    }
    has_narrow_index_ = true;
    extension = llvm::cast<llvm::Instruction>(index)->getOpcode();
    index = narrow;
  }
  const llvm::APInt* constant = nullptr;
  llvm::Value* rest = nullptr;
  while (match(index, m_AddLike(m_Value(rest), m_APInt(constant))) &&
         constant->isSignedIntN(24)) {
    const int64_t bytes = constant->getSExtValue() * scale;
    offset_bytes += bytes;
    wrapping_bytes += extension != 0 ? bytes : 0;
    index = rest;
  }
  shape.insert(shape.end(), {reinterpret_cast<uintptr_t>(index),
                             static_cast<uintptr_t>(scale), extension});
}

Address::Address(llvm::Value* pointer, const llvm::DataLayout& layout) {
  // A long chain of steps would make this quadratic.
  for (int depth = 0; depth < 32; ++depth) {
    auto* step = llvm::dyn_cast<llvm::GEPOperator>(pointer);
    llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> indices;
    llvm::APInt offset(64, 0);
    if (step == nullptr || !step->collectOffset(layout, 64, indices, offset) ||
        !offset.isSignedIntN(48)) {
      break;
    }
    offset_bytes += offset.getSExtValue();
    for (const auto& [index, scale] : indices) {
      add_index(index, scale.getSExtValue());
    }
    pointer = step->getPointerOperand();
  }
  shape.push_back(reinterpret_cast<uintptr_t>(pointer));
}

llvm::SmallVector<const llvm::Value*, 2> objects_of(
    const llvm::Value* address) {
  llvm::SmallVector<const llvm::Value*, 2> objects;
  // A longer chain of steps is unknown, or this would be quadratic.
  llvm::getUnderlyingObjects(address, objects, nullptr, 256);
  llvm::erase_if(objects, llvm::IsaPred<llvm::UndefValue>);
  return objects;
}

bool is_unchanging(const llvm::Value* address) {
  return llvm::all_of(objects_of(address), [](const llvm::Value* object) {
    const auto* argument = llvm::dyn_cast<llvm::Argument>(object);
    const auto* table = llvm::dyn_cast<llvm::GlobalVariable>(object);
    return is_unchanging_buffer(object) ||
           (argument != nullptr && argument->hasByValAttr()) ||
           (table != nullptr && table->isConstant());
  });
}

bool is_in_unchanging_buffer(const llvm::Value* address) {
  return llvm::all_of(objects_of(address), is_unchanging_buffer);
}

bool is_in_threadgroup(const llvm::Value* address) {
  return llvm::all_of(objects_of(address), [](const llvm::Value* object) {
    return object->getType()->getPointerAddressSpace() == threadgroup_space;
  });
}

bool is_private(const llvm::Value* address) {
  return llvm::all_of(objects_of(address), llvm::IsaPred<llvm::AllocaInst>);
}

bool is_outside_threadgroup(const llvm::Value* object) {
  return llvm::isa<llvm::Argument, llvm::AllocaInst, llvm::GlobalVariable>(
             object) &&
         object->getType()->getPointerAddressSpace() != threadgroup_space;
}

llvm::SmallVector<AccessedPointer, 2> pointers_accessed_by(
    llvm::Instruction& instruction) {
  const auto at = [&](unsigned index, bool writes) {
    return AccessedPointer{&instruction.getOperandUse(index), writes};
  };
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (llvm::isa<llvm::LoadInst>(instruction)) {
    return {at(0, false)};
  }
  if (llvm::isa<llvm::StoreInst>(instruction)) {
    return {at(1, true)};
  }
  if (llvm::isa<llvm::MemTransferInst>(instruction)) {
    return {at(0, true), at(1, false)};
  }
  if (llvm::isa<llvm::MemSetInst>(instruction)) {
    return {at(0, true)};
  }
  if (call != nullptr && is_matrix_access(*call, "load")) {
    return {at(1, false)};
  }
  if (call != nullptr &&
      call->getCalledOperand()->getName().starts_with("llvm.nvvm.ldmatrix")) {
    return {at(0, false)};
  }
  if (call != nullptr && is_matrix_access(*call, "store")) {
    return {at(2, true)};
  }
  return {};
}

bool has_plain_effects(llvm::Instruction& instruction) {
  if (instruction.isAtomic() || instruction.isVolatile()) {
    return false;
  }
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr || !pointers_accessed_by(instruction).empty()) {
    return true;
  }
  const llvm::Function* callee = call->getCalledFunction();
  if (callee == nullptr || callee->getName().contains("cluster")) {
    return false;
  }
  const auto is_named = [&](const char* start) {
    return callee->getName().starts_with(start);
  };
  return call->doesNotAccessMemory() || is_group_barrier(instruction) ||
         llvm::any_of(std::array{"llvm.nvvm.shfl.sync", "llvm.nvvm.vote.",
                                 "llvm.nvvm.redux.", "llvm.nvvm.match.",
                                 "llvm.nvvm.bar.warp.sync", "llvm.lifetime.",
                                 "llvm.assume", "llvm.nvvm.barrier.cta.red",
                                 group_shift.data()},
                      is_named);
}

std::optional<AccessesByVariable> threadgroup_accesses(
    llvm::Function& function) {
  AccessesByVariable all;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!has_plain_effects(instruction) &&
        !(instruction.isVolatile() && !instruction.isAtomic())) {
      return std::nullopt;
    }
    for (const AccessedPointer& access : pointers_accessed_by(instruction)) {
      llvm::Value* base = access.use->get()->stripPointerCasts();
      while (auto* step = llvm::dyn_cast<llvm::GEPOperator>(base)) {
        base = step->getPointerOperand()->stripPointerCasts();
      }
      if (llvm::all_of(objects_of(base), is_outside_threadgroup)) {
        continue;
      }
      auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(base);
      if (variable == nullptr || instruction.isVolatile()) {
        return std::nullopt;
      }
      all[variable].push_back(access);
    }
  }
  return all;
}

llvm::Value* distance_from_variable(llvm::IRBuilder<>& builder,
                                    llvm::Value* address) {
  auto* step = llvm::dyn_cast<llvm::GEPOperator>(address->stripPointerCasts());
  if (step == nullptr) {
    return builder.getInt64(0);
  }
  llvm::Value* earlier =
      distance_from_variable(builder, step->getPointerOperand());
  return builder.CreateAdd(
      earlier,
      builder.CreateSExt(
          llvm::emitGEPOffset(
              &builder, builder.GetInsertBlock()->getDataLayout(), step, true),
          builder.getInt64Ty()));
}

bool must_keep_order(llvm::Instruction& access, llvm::Instruction& other) {
  if (!other.mayWriteToMemory() &&
      (llvm::isa<llvm::LoadInst>(access) || !other.mayReadFromMemory())) {
    return false;
  }
  llvm::Value* own = llvm::getLoadStorePointerOperand(&access);
  llvm::Value* others = llvm::getLoadStorePointerOperand(&other);
  if (others == nullptr || other.isAtomic() || other.isVolatile()) {
    return true;
  }
  const Address a(own, access.getDataLayout());
  const Address b(others, access.getDataLayout());
  if (a.shape == b.shape) {
    // A wrap would move one by a whole range of its index, 256 or more.
    const int64_t distance = b.offset_bytes - a.offset_bytes;
    return (distance < size_of(access) && -distance < size_of(other)) ||
           (a.wrapping_bytes != b.wrapping_bytes &&
            std::abs(distance) + size_of(access) + size_of(other) > 256);
  }
  const auto other_objects = objects_of(others);
  return !llvm::all_of(objects_of(own), [&](const llvm::Value* object) {
    return llvm::all_of(other_objects, [&](const llvm::Value* other_object) {
      return are_apart(object, other_object);
    });
  });
}

}  // namespace metalloid::compiler::cuda
