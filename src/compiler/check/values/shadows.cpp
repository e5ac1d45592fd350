#include "compiler/check/values/shadows.h"

namespace metalloid::compiler::check {
namespace {

bool is_zero(const llvm::Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(value);
  return constant != nullptr && constant->isNullValue();
}

llvm::Value* joined(HookBuilder& builder, llvm::Value* a, llvm::Value* b) {
  return is_zero(a) ? b : is_zero(b) ? a : builder.CreateOr(a, b);
}

unsigned parts_in(const llvm::Type* aggregate) {
  return aggregate->isStructTy()
             ? aggregate->getStructNumElements()
             : static_cast<unsigned>(aggregate->getArrayNumElements());
}

llvm::Constant* all_bits(llvm::Type* type) {
  if (!type->isAggregateType()) {
    return llvm::Constant::getAllOnesValue(type);
  }
  llvm::SmallVector<llvm::Constant*> parts;
  for (unsigned index = 0; index < parts_in(type); ++index) {
    parts.push_back(
        all_bits(llvm::ExtractValueInst::getIndexedType(type, index)));
  }
  return type->isStructTy() ? llvm::ConstantStruct::get(
                                  llvm::cast<llvm::StructType>(type), parts)
                            : llvm::ConstantArray::get(
                                  llvm::cast<llvm::ArrayType>(type), parts);
}

/// For a mask that may have lost all its bits.
Shadow with_tag(HookBuilder& builder, llvm::Value* mask, llvm::Value* tag) {
  return {mask, builder.CreateSelect(Shadows::has_any(builder, mask), tag,
                                     builder.getInt32(0))};
}

}  // namespace

llvm::Type* Shadows::mask_type(llvm::Type* type) {
  llvm::LLVMContext& context = type->getContext();
  if (auto* record = llvm::dyn_cast<llvm::StructType>(type)) {
    return llvm::StructType::get(
        context,
        llvm::to_vector(llvm::map_range(record->elements(), mask_type)),
        record->isPacked());
  }
  if (type->isArrayTy()) {
    return llvm::ArrayType::get(mask_type(type->getArrayElementType()),
                                type->getArrayNumElements());
  }
  return type->getWithNewType(llvm::IntegerType::get(
      context, type->isPtrOrPtrVectorTy() ? 64 : type->getScalarSizeInBits()));
}

llvm::Value* Shadows::has_any(HookBuilder& builder, llvm::Value* mask) {
  llvm::Type* type = mask->getType();
  if (!type->isAggregateType()) {
    return builder.CreateIsNotNull(
        type->isVectorTy() ? builder.CreateOrReduce(mask) : mask);
  }
  llvm::Value* any = builder.getFalse();
  for (unsigned index = 0; index < parts_in(type); ++index) {
    any = joined(builder, any,
                 has_any(builder, builder.CreateExtractValue(mask, index)));
  }
  return any;
}

llvm::Value* Shadows::either(HookBuilder& builder, llvm::Value* tag,
                             llvm::Value* other) {
  return is_zero(tag) || tag == other ? other
         : is_zero(other)
             ? tag
             : builder.CreateBinaryIntrinsic(llvm::Intrinsic::umax, tag, other);
}

Shadow Shadows::whole(HookBuilder& builder, llvm::Type* type,
                      llvm::Value* tag) {
  return spoilt(
      builder,
      {llvm::Constant::getNullValue(mask_type(type)), builder.getInt32(0)},
      tag);
}

Shadow Shadows::spoilt(HookBuilder& builder, Shadow shadow, llvm::Value* tag) {
  if (is_zero(tag)) {
    return shadow;
  }
  return {builder.CreateSelect(builder.CreateIsNull(tag), shadow.mask,
                               all_bits(shadow.mask->getType())),
          either(builder, shadow.tag, tag)};
}

Shadow Shadows::of(llvm::Value* value) const {
  if (const auto known = shadows_.find(value); known != shadows_.end()) {
    return known->second;
  }
  return {llvm::Constant::getNullValue(mask_type(value->getType())),
          llvm::IRBuilder<>(value->getContext()).getInt32(0)};
}

llvm::Value* Shadows::used_tag(HookBuilder& builder,
                               llvm::Value* operand) const {
  llvm::Value* tag = of(operand).tag;
  return unused_.contains(operand)
             ? builder.hook("first_use", {tag, builder.site()},
                            builder.getInt32Ty())
             : tag;
}

bool Shadows::only_moves(const llvm::Instruction& operation) {
  // A fill becomes the product of its byte and 0x01010101.
  if (operation.getOpcode() == llvm::Instruction::Mul) {
    const auto* factor =
        llvm::dyn_cast<llvm::ConstantInt>(operation.getOperand(1));
    return factor != nullptr && factor->getBitWidth() % 8 == 0 &&
           factor->getValue().isSplat(8);
  }
  return operation.isBitwiseLogicOp() || operation.isShift() ||
         llvm::isa<llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst,
                   llvm::BitCastInst, llvm::PtrToIntInst, llvm::IntToPtrInst,
                   llvm::AddrSpaceCastInst, llvm::FreezeInst, llvm::PHINode,
                   llvm::SelectInst, llvm::ExtractElementInst,
                   llvm::InsertElementInst, llvm::ShuffleVectorInst,
                   llvm::ExtractValueInst, llvm::InsertValueInst>(operation);
}

/// The components of a `type` that an operand spoils, if each of its own goes
/// into one of them.
llvm::Value* Shadows::by_component(HookBuilder& builder, llvm::Type* type,
                                   llvm::Value* operand) const {
  const Shadow shadow = of(operand);
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  if (vector != nullptr &&
      vector->getNumElements() == components_in(*operand) &&
      operand->getType()->isVectorTy()) {
    return builder.CreateSExt(builder.CreateIsNotNull(shadow.mask),
                              mask_type(type));
  }
  return whole(builder, type, shadow.tag).mask;
}

/// Null if any undefined bit spoils a whole component.
llvm::Value* Shadows::integer_mask(HookBuilder& builder,
                                   llvm::BinaryOperator& operation) const {
  llvm::Value* a = operation.getOperand(0);
  llvm::Value* b = operation.getOperand(1);
  llvm::Value* a_mask = of(a).mask;
  llvm::Value* b_mask = of(b).mask;
  // A vector that LLVM has yet to fill would spoil the masks.
  const auto bits = [&](llvm::Value* value, llvm::Value* mask, bool inverts) {
    value = builder.CreateFreeze(value);
    return joined(builder, inverts ? builder.CreateNot(value) : value, mask);
  };
  switch (operation.getOpcode()) {
    case llvm::Instruction::And:
    case llvm::Instruction::Or: {
      const bool is_or = operation.getOpcode() == llvm::Instruction::Or;
      return builder.CreateAnd({joined(builder, a_mask, b_mask),
                                bits(a, a_mask, is_or),
                                bits(b, b_mask, is_or)});
    }
    case llvm::Instruction::Xor:
      return joined(builder, a_mask, b_mask);
    case llvm::Instruction::Shl:
    case llvm::Instruction::LShr:
    case llvm::Instruction::AShr:
      return joined(builder,
                    builder.CreateBinOp(operation.getOpcode(), a_mask, b),
                    by_component(builder, operation.getType(), b));
    case llvm::Instruction::Add:
    case llvm::Instruction::Sub:
    case llvm::Instruction::Mul: {
      // Carries go only upwards.
      llvm::Value* mask = joined(builder, a_mask, b_mask);
      mask = builder.CreateOr(mask, builder.CreateNeg(mask));
      if (operation.getOpcode() != llvm::Instruction::Mul) {
        return mask;
      }
      return builder.CreateSelect(
          builder.CreateOr(builder.CreateIsNull(bits(a, a_mask, false)),
                           builder.CreateIsNull(bits(b, b_mask, false))),
          llvm::Constant::getNullValue(mask->getType()), mask);
    }
    default:
      return nullptr;
  }
}

/// Null unless it is a cast or a shuffle of bits.
llvm::Value* Shadows::moved_mask(HookBuilder& builder,
                                 llvm::Instruction& operation) const {
  using llvm::Instruction;
  const auto mask = [&](unsigned index) {
    return of(operation.getOperand(index)).mask;
  };
  llvm::Type* type = mask_type(operation.getType());
  switch (operation.getOpcode()) {
    case Instruction::SExt:
      return builder.CreateSExt(mask(0), type);
    case Instruction::Trunc:
    case Instruction::ZExt:
    case Instruction::PtrToInt:
    case Instruction::IntToPtr:
      return builder.CreateZExtOrTrunc(mask(0), type);
    case Instruction::BitCast:
      return builder.CreateBitCast(mask(0), type);
    case Instruction::AddrSpaceCast:
    case Instruction::Freeze:
      return mask(0);
    case Instruction::ExtractElement:
      return builder.CreateExtractElement(
          mask(0),
          builder.CreateURem(
              builder.wide(operation.getOperand(1)),
              builder.getInt64(components_in(*operation.getOperand(0)))));
    case Instruction::InsertElement:
      return builder.CreateInsertElement(
          mask(0), mask(1),
          builder.CreateURem(builder.wide(operation.getOperand(2)),
                             builder.getInt64(components_in(operation))));
    case Instruction::ShuffleVector:
      return builder.shuffle_like(
          llvm::cast<llvm::ShuffleVectorInst>(operation), mask(0), mask(1));
    case Instruction::ExtractValue:
      return builder.CreateExtractValue(
          mask(0), llvm::cast<llvm::ExtractValueInst>(operation).getIndices());
    case Instruction::InsertValue:
      return builder.CreateInsertValue(
          mask(0), mask(1),
          llvm::cast<llvm::InsertValueInst>(operation).getIndices());
    default:
      return nullptr;
  }
}

Shadow Shadows::chosen(HookBuilder& builder, llvm::SelectInst& choice) const {
  llvm::Value* condition = builder.CreateFreeze(choice.getCondition());
  const Shadow a = of(choice.getTrueValue());
  const Shadow b = of(choice.getFalseValue());
  llvm::Value* mask = builder.CreateSelect(condition, a.mask, b.mask);
  llvm::Value* doubt = used_tag(builder, choice.getCondition());
  if (!condition->getType()->isVectorTy()) {
    return spoilt(builder,
                  {mask, builder.CreateSelect(condition, a.tag, b.tag)}, doubt);
  }
  return with_tag(
      builder,
      joined(builder, mask,
             by_component(builder, choice.getType(), choice.getCondition())),
      either(builder, either(builder, a.tag, b.tag), doubt));
}

Shadow Shadows::derive(HookBuilder& builder,
                       llvm::Instruction& operation) const {
  if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(&operation)) {
    return chosen(builder, *choice);
  }
  llvm::SmallVector<llvm::Value*> operands;
  llvm::Value* tag = builder.getInt32(0);
  for (llvm::Value* operand : operation.operands()) {
    if (has(operand)) {
      operands.push_back(operand);
      tag = either(
          builder, tag,
          only_moves(operation) ? of(operand).tag : used_tag(builder, operand));
    }
  }
  auto* binary = llvm::dyn_cast<llvm::BinaryOperator>(&operation);
  llvm::Value* mask = binary != nullptr ? integer_mask(builder, *binary)
                                        : moved_mask(builder, operation);
  if (mask != nullptr) {
    const bool loses_none =
        llvm::isa<llvm::ZExtInst, llvm::SExtInst, llvm::BitCastInst,
                  llvm::FreezeInst>(operation) ||
        llvm::is_contained({llvm::Instruction::Add, llvm::Instruction::Sub,
                            llvm::Instruction::Xor},
                           operation.getOpcode());
    return loses_none ? Shadow{mask, tag} : with_tag(builder, mask, tag);
  }
  if (!operation.getType()->isVectorTy()) {
    return whole(builder, operation.getType(), tag);
  }
  mask = of(&operation).mask;
  for (llvm::Value* operand : operands) {
    mask = joined(builder, mask,
                  by_component(builder, operation.getType(), operand));
  }
  return {mask, tag};
}

}  // namespace metalloid::compiler::check
