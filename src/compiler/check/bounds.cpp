#include "compiler/check/bounds.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Operator.h>

#include "compiler/check/hooks.h"
#include "compiler/check/source/mark_source.h"
#include "compiler/check/variables.h"

namespace metalloid::compiler::check {
namespace {

constexpr int max_address_depth = 6;

/// The one pointer that an address was worked out from as a number, or null.
llvm::Value* pointer_in(llvm::Value* number, int depth = 0) {
  if (auto* cast = llvm::dyn_cast<llvm::PtrToIntOperator>(number)) {
    return cast->getPointerOperand();
  }
  auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(number);
  if (operation == nullptr || depth == max_address_depth) {
    return nullptr;
  }
  llvm::Value* left = pointer_in(operation->getOperand(0), depth + 1);
  llvm::Value* right = pointer_in(operation->getOperand(1), depth + 1);
  switch (operation->getOpcode()) {
    case llvm::Instruction::Add:
    case llvm::Instruction::And:
    case llvm::Instruction::Or:
      return left == nullptr ? right : right == nullptr ? left : nullptr;
    case llvm::Instruction::Sub:
      return right == nullptr ? left : nullptr;
    default:
      return nullptr;
  }
}

bool is_masked(const llvm::Value& number, int depth = 0) {
  const auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(&number);
  return operation != nullptr && depth != max_address_depth &&
         (operation->getOpcode() == llvm::Instruction::And ||
          is_masked(*operation->getOperand(0), depth + 1));
}

/// Without the offsets and casts that leave its bounds as they are. An address
/// that is rounded down, to read the aligned words around a member, is meant to
/// leave that member.
llvm::Value* origin_of(llvm::Value* pointer) {
  for (bool is_rounded = false;;) {
    llvm::Value* inner = nullptr;
    if (llvm::isa<llvm::GEPOperator, llvm::AddrSpaceCastOperator,
                  llvm::FreezeInst>(pointer) ||
        (is_rounded && is_call_of(*pointer, part_mark))) {
      inner = llvm::cast<llvm::User>(pointer)->getOperand(0);
    } else if (auto* cast = llvm::dyn_cast<llvm::IntToPtrInst>(pointer)) {
      inner = pointer_in(cast->getOperand(0));
      is_rounded |= is_masked(*cast->getOperand(0));
    }
    if (inner == nullptr) {
      return pointer;
    }
    pointer = inner;
  }
}

/// 0 unless it is a parameter of the kernel or a threadgroup variable.
__rt::Row placed_row_of(const llvm::Value& origin) {
  if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(&origin)) {
    __rt::Row row = 0;
    parameter->getParent()
        ->getAttributes()
        .getParamAttr(parameter->getArgNo(), row_attribute)
        .getValueAsString()
        .getAsInteger(10, row);
    return row;
  }
  return is_call_of(origin, "__check_start")
             ? static_cast<__rt::Row>(
                   llvm::cast<llvm::ConstantInt>(
                       llvm::cast<llvm::CallInst>(origin).getArgOperand(0))
                       ->getZExtValue())
             : 0;
}

}  // namespace

Origins BoundsFinder::origins_of(llvm::Value* pointer) {
  pointer = origin_of(pointer);
  if (const auto known = origins_.find(pointer); known != origins_.end()) {
    return known->second;
  }
  Origins origins;
  llvm::SmallSetVector<llvm::Value*, 8> all;
  all.insert(pointer);
  for (size_t next = 0; next < all.size(); ++next) {
    llvm::Value* origin = all[next];
    if (llvm::isa<llvm::PHINode, llvm::SelectInst>(origin)) {
      for (llvm::Value* each : llvm::cast<llvm::User>(origin)->operands()) {
        if (each->getType()->isPointerTy()) {
          all.insert(origin_of(each));
        }
      }
    } else if (is_call_of(*origin, part_mark)) {
      origins.has_part = true;
      all.insert(origin_of(llvm::cast<llvm::User>(origin)->getOperand(0)));
    } else if (llvm::isa<llvm::AllocaInst>(origin)) {
      origins.has_local = true;
    } else if (llvm::isa<llvm::GlobalVariable>(origin)) {
      origins.has_table = true;
    } else if (const __rt::Row row = placed_row_of(*origin)) {
      (variable_at(module_, row).role == __rt::Role::const_buffer
           ? origins.has_const_buffer
           : origins.has_shared) = true;
    } else {
      origins.has_unknown = true;
    }
  }
  return origins_[pointer] = origins;
}

PointerBounds BoundsFinder::bounds_of(llvm::Value* pointer) {
  llvm::Value* origin = origin_of(pointer);
  if (const auto known = bounds_.find(origin); known != bounds_.end()) {
    return known->second;
  }
  const PointerBounds bounds = find(origin);
  return bounds_[origin] = bounds;
}

PointerBounds BoundsFinder::of_row(llvm::Instruction* before,
                                   llvm::Value* row) {
  HookBuilder builder(before);
  return {builder.hook("start", {row}, builder.getPtrTy()),
          builder.hook("size", {row}, builder.getInt64Ty()), row};
}

/// A part that is not inside its whole has the bounds of that.
PointerBounds BoundsFinder::of_part(llvm::CallInst& mark) {
  llvm::Value* start = mark.getArgOperand(0);
  llvm::Value* size = mark.getArgOperand(2);
  const PointerBounds whole = bounds_of(start);
  HookBuilder builder(&mark);
  llvm::Value* row =
      builder.CreateTrunc(mark.getArgOperand(1), builder.getInt32Ty());
  llvm::Value* fits = builder.CreateICmpULE(size, whole.size);
  if (start != whole.start) {
    fits = builder.CreateAnd(
        fits, builder.CreateICmpULE(builder.CreatePtrDiff(builder.getInt8Ty(),
                                                          start, whole.start),
                                    builder.CreateSub(whole.size, size)));
  }
  if (fits == builder.getTrue()) {
    return {start, size, row};
  }
  return {builder.CreateSelect(fits, start, whole.start),
          builder.CreateSelect(fits, size, whole.size),
          builder.CreateSelect(fits, row, whole.row)};
}

PointerBounds BoundsFinder::of_phi(llvm::PHINode& phi) {
  llvm::IRBuilder<> builder(&phi);
  const unsigned count = phi.getNumIncomingValues();
  llvm::PHINode* start = builder.CreatePHI(builder.getPtrTy(), count);
  llvm::PHINode* size = builder.CreatePHI(builder.getInt64Ty(), count);
  llvm::PHINode* row = builder.CreatePHI(builder.getInt32Ty(), count);
  bounds_[&phi] = {start, size, row};
  for (const llvm::Use& use : phi.incoming_values()) {
    const PointerBounds each = bounds_of(use);
    start->addIncoming(each.start, phi.getIncomingBlock(use));
    size->addIncoming(each.size, phi.getIncomingBlock(use));
    row->addIncoming(each.row, phi.getIncomingBlock(use));
  }
  return {start, size, row};
}

PointerBounds BoundsFinder::find(llvm::Value* origin) {
  llvm::IRBuilder<> constants(module_.getContext());
  llvm::Value* no_row = constants.getInt32(0);
  if (const __rt::Row row = placed_row_of(*origin)) {
    auto* parameter = llvm::dyn_cast<llvm::Argument>(origin);
    return of_row(parameter != nullptr ? &*parameter->getParent()
                                               ->getEntryBlock()
                                               .getFirstNonPHIOrDbgOrAlloca()
                                       : llvm::cast<llvm::Instruction>(origin),
                  constants.getInt32(row));
  }
  if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(origin)) {
    return {local, constants.getInt64(size_of_local(*local)), no_row};
  }
  if (auto* table = llvm::dyn_cast<llvm::GlobalVariable>(origin)) {
    return {table,
            constants.getInt64(module_.getDataLayout().getTypeAllocSize(
                table->getValueType())),
            no_row};
  }
  if (is_call_of(*origin, part_mark)) {
    return of_part(*llvm::cast<llvm::CallInst>(origin));
  }
  if (auto* phi = llvm::dyn_cast<llvm::PHINode>(origin)) {
    return of_phi(*phi);
  }
  if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(origin)) {
    const PointerBounds a = bounds_of(choice->getTrueValue());
    const PointerBounds b = bounds_of(choice->getFalseValue());
    llvm::IRBuilder<> builder(choice);
    llvm::Value* condition = choice->getCondition();
    return {builder.CreateSelect(condition, a.start, b.start),
            builder.CreateSelect(condition, a.size, b.size),
            builder.CreateSelect(condition, a.row, b.row)};
  }
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(origin)) {
    HookBuilder builder(load);
    builder.move_after(*load);
    llvm::Value* row = builder.hook("recall", {load->getPointerOperand(), load},
                                    builder.getInt32Ty());
    return {builder.hook("recalled_start", {}, builder.getPtrTy()),
            builder.hook("recalled_size", {}, builder.getInt64Ty()), row};
  }
  return {llvm::ConstantPointerNull::get(constants.getPtrTy()),
          constants.getInt64(~uint64_t{0}), no_row};
}

}  // namespace metalloid::compiler::check
