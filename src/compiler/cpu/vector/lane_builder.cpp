#include "compiler/cpu/vector/lane_builder.h"

#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler/cpu/vector/marks.h"

namespace metalloid::compiler::cpu {
namespace {

// For 32 lanes of the widest integers.
constexpr uint64_t scratch_bytes = uint64_t{32} * 16;

}  // namespace

LaneBuilder::LaneBuilder(llvm::Function& function,
                         const VectorUnit& vector_unit)
    : IRBuilder(function.getContext(),
                llvm::InstSimplifyFolder(function.getDataLayout()),
                llvm::IRBuilderCallbackInserter([this](Instruction* built) {
                  for (const auto& [kind, node] : marks_) {
                    built->setMetadata(kind, node);
                  }
                })),
      unit(vector_unit),
      function_(function) {
  SetInsertPoint(new_block());
}

llvm::BasicBlock* LaneBuilder::new_block(const llvm::Twine& name) {
  return llvm::BasicBlock::Create(Context, name, &function_);
}

llvm::AllocaInst* LaneBuilder::new_variable(Type* type) {
  llvm::BasicBlock& entry = function_.getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

llvm::AllocaInst* LaneBuilder::new_buffer(uint64_t bytes) {
  llvm::AllocaInst* buffer =
      new_variable(llvm::ArrayType::get(getInt8Ty(), bytes));
  buffer->setAlignment(llvm::Align(uint64_t{4} * unit.part));
  buffer->setMetadata(object_mark, llvm::MDNode::get(Context, {}));
  return buffer;
}

Type* LaneBuilder::element_for(Type* type) {
  if (type->isPointerTy()) {
    return getInt64Ty();
  }
  return type->isBFloatTy() ? getInt16Ty() : type;
}

llvm::VectorType* LaneBuilder::part_for(Type* type) {
  return llvm::FixedVectorType::get(element_for(type), unit.part);
}

Value* LaneBuilder::to_element(Value* scalar) {
  return CreateBitOrPointerCast(scalar, element_for(scalar->getType()));
}

Value* LaneBuilder::from_element(Value* element, Type* type) {
  return CreateBitOrPointerCast(element, type);
}

void LaneBuilder::mark(llvm::StringRef kind, std::optional<unsigned> number) {
  marks_[Context.getMDKindID(kind)] =
      number ? llvm::MDNode::get(
                   Context, llvm::ConstantAsMetadata::get(getInt32(*number)))
             : nullptr;
}

void LaneBuilder::for_each_part(llvm::function_ref<void(unsigned)> build) {
  for (unsigned part = 0; part < unit.parts(); ++part) {
    mark(part_mark, part);
    build(part);
  }
  mark(part_mark, std::nullopt);
}

Lanes LaneBuilder::each(llvm::function_ref<Value*(unsigned)> make) {
  Lanes lanes;
  for_each_part([&](unsigned part) { lanes.push_back(make(part)); });
  return lanes;
}

Lanes LaneBuilder::splat(Value* scalar) {
  Lanes lanes(unit.parts(), CreateVectorSplat(unit.part, to_element(scalar)));
  return lanes;
}

Value* LaneBuilder::number(Type* type, int64_t value) {
  return llvm::ConstantInt::get(
      type, llvm::APInt(64, value).sextOrTrunc(type->getScalarSizeInBits()));
}

Lanes LaneBuilder::constants(Type* type, llvm::ArrayRef<int64_t> numbers) {
  return each([&](unsigned part) {
    llvm::SmallVector<llvm::Constant*, 16> elements;
    for (const int64_t value :
         numbers.slice(size_t{part} * unit.part, unit.part)) {
      elements.push_back(llvm::cast<llvm::Constant>(number(type, value)));
    }
    return llvm::ConstantVector::get(elements);
  });
}

Value* LaneBuilder::offset(Value* pointer, int64_t bytes) {
  return bytes == 0 ? pointer : CreatePtrAdd(pointer, getInt64(bytes));
}

Value* LaneBuilder::bits_of(const Lanes& conditions) {
  Value* bits = getInt32(0);
  for (const auto& [part, condition] : llvm::enumerate(conditions)) {
    Value* few = nullptr;
    if (auto* known = llvm::dyn_cast<llvm::Constant>(condition);
        known != nullptr && !known->containsConstantExpression() &&
        known->getAggregateElement(0U) != nullptr) {
      uint32_t word = 0;
      for (unsigned lane = 0; lane < unit.part; ++lane) {
        word |= uint32_t{known->getAggregateElement(lane)->isOneValue()}
                << lane;
      }
      few = getInt32(word);
    } else {
      // A lane that does not run may hold poison.
      few = CreateZExt(
          CreateBitCast(CreateFreeze(condition), getIntNTy(unit.part)),
          getInt32Ty());
    }
    bits = CreateOr(bits, CreateShl(few, part * unit.part));
  }
  return bits;
}

Lanes LaneBuilder::conditions_of(Value* bits) {
  if (unit.has_mask_registers && !llvm::isa<llvm::Constant>(bits)) {
    return each([&](unsigned part) {
      return CreateBitCast(
          CreateTrunc(CreateLShr(bits, part * unit.part), getIntNTy(unit.part)),
          part_for(getInt1Ty()));
    });
  }
  llvm::SmallVector<int64_t, 32> own_bits;
  for (unsigned lane = 0; lane < unit.width; ++lane) {
    own_bits.push_back(int64_t{1} << lane);
  }
  const Lanes own = constants(getInt32Ty(), own_bits);
  Value* all = CreateVectorSplat(unit.part, bits);
  return each([&](unsigned part) {
    return CreateICmpEQ(CreateAnd(all, own[part]), own[part]);
  });
}

Value* LaneBuilder::is_all_possible(const Mask& mask) {
  return CreateICmpEQ(mask.bits, getInt32(mask.possible));
}

Lanes LaneBuilder::masked(const Mask& mask, const Lanes& lanes,
                          Value* inactive) {
  const Lanes is_active = conditions_of(mask.bits);
  const Lanes others = splat(inactive);
  return each([&](unsigned part) {
    return CreateSelect(is_active[part], lanes[part], others[part]);
  });
}

Lanes LaneBuilder::permute(const Lanes& lanes, llvm::ArrayRef<int> sources) {
  const int size = static_cast<int>(unit.part);
  return each([&](unsigned part) {
    const llvm::ArrayRef<int> wanted =
        sources.slice(size_t{part} * unit.part, unit.part);
    Value* result = nullptr;
    llvm::SmallVector<int, 16> places(size, -1);
    for (int from = 0; from < static_cast<int>(lanes.size()); ++from) {
      bool is_wanted = false;
      for (int lane = 0; lane < size; ++lane) {
        if (wanted[lane] / size == from) {
          places[lane] = wanted[lane] % size + (result != nullptr ? size : 0);
          is_wanted = true;
        }
      }
      if (is_wanted && result == nullptr) {
        result = lanes[from];
      } else if (is_wanted) {
        result = CreateShuffleVector(result, lanes[from], places);
        for (int lane = 0; lane < size; ++lane) {
          places[lane] = places[lane] < 0 ? -1 : lane;
        }
      }
    }
    return CreateShuffleVector(result, places);
  });
}

Value* LaneBuilder::scratch(unsigned slot) {
  Value*& memory = scratch_[slot];
  if (memory == nullptr) {
    memory = new_buffer(scratch_bytes);
  }
  return memory;
}

/// Vectors of odd integers are packed in memory, and so have no addresses.
Type* LaneBuilder::stored_type(Type* element) {
  if (!element->isIntegerTy()) {
    return element;
  }
  return getIntNTy(
      std::max<uint64_t>(8, llvm::PowerOf2Ceil(element->getIntegerBitWidth())));
}

void LaneBuilder::store_lanes(const Lanes& lanes, Value* memory) {
  Type* type = part_for(stored_type(lanes[0]->getType()->getScalarType()));
  for_each_part([&](unsigned part) {
    CreateAlignedStore(CreateZExtOrBitCast(lanes[part], type),
                       CreateConstGEP1_64(type, memory, part), llvm::Align(1));
  });
}

Lanes LaneBuilder::load_lanes(Type* element, Value* memory) {
  Type* type = part_for(stored_type(element));
  return each([&](unsigned part) {
    return CreateTruncOrBitCast(
        CreateAlignedLoad(type, CreateConstGEP1_64(type, memory, part),
                          llvm::Align(1)),
        part_for(element));
  });
}

Value* LaneBuilder::load_lane(Type* element, Value* memory, Value* lane) {
  Type* type = stored_type(element);
  return CreateTruncOrBitCast(
      CreateAlignedLoad(type,
                        CreateGEP(type, memory, CreateZExt(lane, getInt64Ty())),
                        llvm::Align(1)),
      element);
}

void LaneBuilder::store_lane(Value* element, Value* memory, Value* lane) {
  Type* type = stored_type(element->getType());
  CreateAlignedStore(CreateZExtOrBitCast(element, type),
                     CreateGEP(type, memory, CreateZExt(lane, getInt64Ty())),
                     llvm::Align(1));
}

Value* LaneBuilder::element_of(const Lanes& lanes, Value* lane) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(lane)) {
    const uint64_t index = known->getZExtValue() % unit.width;
    return CreateExtractElement(lanes[index / unit.part], index % unit.part);
  }
  store_lanes(lanes, scratch(0));
  return load_lane(lanes[0]->getType()->getScalarType(), scratch(0),
                   CreateAnd(lane, unit.width - 1));
}

Value* LaneBuilder::first_lane(Value* bits) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(bits)) {
    return getInt32(known->getValue().countr_zero());
  }
  return CreateIntrinsic(getInt32Ty(), llvm::Intrinsic::cttz,
                         {bits, getTrue()});
}

Value* LaneBuilder::last_lane(Value* bits) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(bits)) {
    return getInt32(known->getValue().logBase2());
  }
  return CreateXor(
      CreateIntrinsic(getInt32Ty(), llvm::Intrinsic::ctlz, {bits, getTrue()}),
      31);
}

void LaneBuilder::for_each_lane(const Mask& mask,
                                llvm::function_ref<void(Value*)> body) {
  if (llvm::has_single_bit(mask.possible)) {
    body(getInt32(llvm::countr_zero(mask.possible)));
    return;
  }
  const bool counts = mask.is_known() && llvm::isMask_32(mask.possible);
  llvm::BasicBlock* before = GetInsertBlock();
  llvm::BasicBlock* loop = new_block("lane");
  CreateBr(loop);
  SetInsertPoint(loop);

  // It has no value yet, so that nothing is folded on that of the first turn.
  llvm::PHINode* state = CreatePHI(getInt32Ty(), 2);
  Value* current = CreateFreeze(state);
  body(counts ? current : first_lane(current));
  llvm::IRBuilder<> plain(GetInsertBlock());
  Value* next =
      counts ? plain.CreateAdd(current, getInt32(1))
             : plain.CreateAnd(current, plain.CreateSub(current, getInt32(1)));
  state->addIncoming(counts ? getInt32(0) : mask.bits, before);
  state->addIncoming(next, GetInsertBlock());
  llvm::BasicBlock* after = new_block();
  CreateCondBr(plain.CreateICmpNE(
                   next, getInt32(counts ? llvm::popcount(mask.possible) : 0)),
               loop, after);
  SetInsertPoint(after);
}

void LaneBuilder::for_each_lane_unrolled(
    const Mask& mask, llvm::function_ref<void(Value*)> body) {
  constexpr uint32_t step = 8;
  const auto in_steps = [&] {
    const uint32_t turns = (1U << unit.width / step) - 1;
    for_each_lane({getInt32(turns), turns}, [&](Value* turn) {
      Value* first = CreateMul(CreateZExt(turn, getInt64Ty()), getInt64(step));
      for (uint32_t lane = 0; lane < step; ++lane) {
        body(CreateAdd(first, getInt64(lane)));
      }
    });
    return Lanes();
  };
  choose(mask.possible == unit.all_lanes() ? is_all_possible(mask) : getFalse(),
         in_steps, [&] {
           for_each_lane(mask, body);
           return Lanes();
         });
}

Lanes LaneBuilder::choose(Value* is_usual, Side usual, Side rare) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(is_usual)) {
    return known->isOne() ? usual() : rare();
  }
  const std::array<llvm::BasicBlock*, 2> starts = {new_block(),
                                                   new_block("rare")};
  CreateCondBr(is_usual, starts[0], starts[1],
               llvm::MDBuilder(Context).createLikelyBranchWeights());
  std::array<Lanes, 2> values;
  std::array<llvm::BasicBlock*, 2> ends = {};
  for (const size_t side : {0, 1}) {
    SetInsertPoint(starts[side]);
    values[side] = side == 0 ? usual() : rare();
    ends[side] = GetInsertBlock();
  }
  SetInsertPoint(new_block());
  for (llvm::BasicBlock* end : ends) {
    llvm::BranchInst::Create(GetInsertBlock(), end);
  }
  Lanes merged;
  for (const auto& [first, second] : llvm::zip_equal(values[0], values[1])) {
    llvm::PHINode* phi = CreatePHI(first->getType(), 2);
    phi->addIncoming(first, ends[0]);
    phi->addIncoming(second, ends[1]);
    merged.push_back(phi);
  }
  return merged;
}

void LaneBuilder::unless(Value* is_usual, llvm::function_ref<void()> rare) {
  choose(
      is_usual, [] { return Lanes(); },
      [&] {
        rare();
        return Lanes();
      });
}

}  // namespace metalloid::compiler::cpu
