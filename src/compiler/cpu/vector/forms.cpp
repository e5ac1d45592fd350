#include "compiler/cpu/vector/forms.h"

#include "compiler/cpu/vector/arithmetic.h"
#include "compiler/cpu/vector/calls.h"

namespace metalloid::compiler::cpu {
namespace {

// Beyond this many, the values that the usual path has computed are used.
constexpr size_t max_rebuilt_values = 24;

}  // namespace

void Forms::set_first(const Value* value, Value* first) {
  forms_[value].first = first;
}

void Forms::set_lanes(const Value* value, Lanes lanes) {
  forms_[value].lanes = std::move(lanes);
}

void Forms::alias(const Value* value, Value* same) {
  if (has(same)) {
    set(value, forms_.lookup(same));
  } else {
    set_first(value, same);
  }
}

Value* Forms::first(Value* value) const {
  // Each use of what is undefined could see another value.
  if (llvm::isa<llvm::UndefValue>(value)) {
    return llvm::Constant::getNullValue(value->getType());
  }
  return llvm::isa<Instruction, llvm::Argument>(value) ? forms_.at(value).first
                                                       : value;
}

Value* Forms::pitch(Value* value) const {
  return shape(value).rows.empty()
             ? builder_.number(builder_.element_for(value->getType()), 0)
             : forms_.at(value).pitch;
}

Value* Forms::holds(Value* value) const {
  return shape(value).is_assumed ? forms_.at(value).holds : builder_.getTrue();
}

Lanes Forms::lanes(Value* value) {
  const Shape& own = shape(value);
  if (!own.is_exact()) {
    return forms_.at(value).lanes;
  }
  Lanes result = builder_.splat(first(value));
  Type* type = result[0]->getType()->getScalarType();
  if (!own.offsets.empty()) {
    const Lanes offsets = builder_.constants(type, own.offsets);
    result = builder_.each([&](unsigned part) {
      return builder_.CreateAdd(result[part], offsets[part]);
    });
  }
  if (!own.rows.empty()) {
    const Lanes rows = builder_.constants(type, own.rows);
    Value* pitches = builder_.splat(pitch(value))[0];
    result = builder_.each([&](unsigned part) {
      return builder_.CreateAdd(result[part],
                                builder_.CreateMul(pitches, rows[part]));
    });
  }
  return result;
}

Lanes Forms::rebuild(Value* value) {
  Rebuilt rebuilt;
  return rebuild(value, rebuilt);
}

Lanes Forms::rebuild(Value* value, Rebuilt& rebuilt) {
  if (!shape(value).is_assumed || llvm::isa<llvm::PHINode>(value)) {
    return lanes(value);
  }
  auto& instruction = *llvm::cast<Instruction>(value);
  if (callee_of(value) == lane_operation::guard) {
    return rebuild(instruction.getOperand(0), rebuilt);
  }
  if (const auto known = rebuilt.find(value); known != rebuilt.end()) {
    return known->second;
  }
  if (rebuilt.size() > max_rebuilt_values) {
    return lanes(value);
  }
  rebuilt.try_emplace(value);
  const Lanes result = compute(
      instruction, [&](Value* operand) { return rebuild(operand, rebuilt); });
  return rebuilt[value] = result;
}

Value* Forms::without(Value* address, const Value* index) {
  if (address == index) {
    return llvm::Constant::getNullValue(index->getType());
  }
  if (shape(address).is_uniform()) {
    return first(address);
  }
  auto& step = *llvm::cast<Instruction>(address);
  Value* from = without(step.getOperand(0), index);
  if (const auto* cast = llvm::dyn_cast<llvm::CastInst>(&step)) {
    return builder_.CreateCast(cast->getOpcode(), from, step.getType());
  }
  if (llvm::isa<llvm::CallInst>(step)) {
    return from;
  }
  Value* other = without(step.getOperand(1), index);
  const auto* binary = llvm::dyn_cast<llvm::BinaryOperator>(&step);
  return binary != nullptr
             ? builder_.CreateBinOp(binary->getOpcode(), from, other)
             : builder_.CreatePtrAdd(from, other);
}

Value* Forms::at(Value* value, Value* lane) {
  if (shape(value).is_uniform()) {
    return first(value);
  }
  return builder_.from_element(builder_.element_of(lanes(value), lane),
                               value->getType());
}

Value* Forms::bits(Value* condition) {
  if (const auto known = forms_.find(condition);
      known != forms_.end() && known->second.bits != nullptr) {
    return known->second.bits;
  }
  if (!shape(condition).is_flat()) {
    return builder_.bits_of(lanes(condition));
  }
  Value* all = builder_.CreateSExt(first(condition), builder_.getInt32Ty());
  return builder_.choose(
      holds(condition), [&] { return Lanes{all}; },
      [&] { return Lanes{builder_.bits_of(rebuild(condition))}; })[0];
}

Forms::Ends Forms::ends(Value* value, bool is_signed, int64_t below,
                        int64_t above) {
  const Shape& own = shape(value);
  Value* start = builder_.to_element(first(value));
  Type* type = start->getType();
  const auto plus = [&](int64_t offset) {
    return builder_.CreateAdd(start, builder_.number(type, offset));
  };
  Ends result = {plus(least_of(own.offsets) + below),
                 plus(most_of(own.offsets) + above), builder_.getTrue()};
  if (const int64_t last_row = most_of(own.rows); last_row != 0) {
    const int64_t room = int64_t{1} << (bits_in(type) - 2);
    result.is_valid = builder_.CreateICmpULE(
        pitch(value), builder_.number(type, room / last_row));
    result.most = builder_.CreateAdd(
        result.most,
        builder_.CreateMul(pitch(value), builder_.number(type, last_row)));
  }
  result.is_valid = builder_.CreateAnd(
      result.is_valid, is_signed
                           ? builder_.CreateICmpSLE(result.least, result.most)
                           : builder_.CreateICmpULE(result.least, result.most));
  return result;
}

/// Its value in the first lane, but with `at`, if given, for one operand. That
/// lane may not be running, so nothing that LLVM has deduced need be true.
Value* Forms::evaluate(Instruction& instruction, unsigned subject, Value* at) {
  Instruction* copy = instruction.clone();
  bool is_uniform = true;
  for (llvm::Use& operand : copy->operands()) {
    is_uniform &= shape(operand).is_uniform();
    operand = at != nullptr && operand.getOperandNo() == subject
                  ? at
                  : first(operand);
  }
  if (!llvm::isa<llvm::FPMathOperator>(copy)) {
    copy->dropPoisonGeneratingAnnotations();
  }
  if (copy->isIntDivRem() && !is_uniform) {
    copy->setOperand(1, safe_divisor(builder_, copy->getOpcode(),
                                     copy->getOperand(0), copy->getOperand(1)));
  }
  return builder_.Insert(copy, instruction.getName());
}

Value* Forms::derive_pitch(Instruction& instruction) {
  const Shape& own = shape(&instruction);
  const auto of = [&](unsigned index) {
    return pitch(instruction.getOperand(index));
  };
  Type* type = builder_.element_for(instruction.getType());
  switch (instruction.getOpcode()) {
    case Instruction::Add:
    case Instruction::GetElementPtr:
      return builder_.CreateAdd(of(0), of(1));
    case Instruction::Sub:
      return builder_.CreateSub(of(0), of(1));
    case Instruction::Mul:
    case Instruction::Shl:
      return evaluate(
          instruction, own.subject,
          builder_.CreateAdd(of(own.subject),
                             builder_.number(type, own.offset_per_row)));
    case Instruction::LShr:
    case Instruction::AShr:
    case Instruction::UDiv:
    case Instruction::SDiv:
      return evaluate(instruction, 0, of(0));
    case Instruction::Select:
      return builder_.CreateSelect(first(instruction.getOperand(0)), of(1),
                                   of(2));
    default:
      return builder_.CreateZExtOrTrunc(of(own.subject), type);
  }
}

Value* Forms::check(Instruction& instruction) {
  using Check = Shape::Check;
  const Shape& own = shape(&instruction);
  const auto other = [&] {
    return first(instruction.getOperand(1 - own.subject));
  };
  if (own.check == Check::picked) {
    return builder_.CreateICmpEQ(first(instruction.getOperand(0)),
                                 builder_.getInt1(own.subject == 1));
  }
  if (own.check == Check::unscaled) {
    return builder_.CreateICmpEQ(other(),
                                 builder_.number(instruction.getType(), 1));
  }
  const auto [least, most, is_valid] =
      ends(instruction.getOperand(own.subject), own.is_signed);
  Value* span = builder_.CreateSub(most, least);
  Value* also = builder_.getTrue();
  if (own.check == Check::not_negative) {
    also = builder_.CreateIsNotNeg(least);
  } else if (own.check == Check::divisible) {
    Value* rest = builder_.CreateURem(
        pitch(instruction.getOperand(0)),
        instruction.isShift()
            ? builder_.CreateShl(builder_.number(span->getType(), 1), other())
            : other());
    also = builder_.CreateAnd(builder_.CreateIsNotNeg(least),
                              builder_.CreateIsNull(rest));
  } else if (own.check == Check::misses) {
    also = builder_.CreateICmpUGT(builder_.CreateSub(other(), least), span);
  } else if (own.check != Check::ordered) {
    // Each of these rules is of a function that never turns back.
    Value* at_least = evaluate(instruction, own.subject, least);
    Value* at_most = evaluate(instruction, own.subject, most);
    also = own.check == Check::constant
               ? builder_.CreateICmpEQ(at_least, at_most)
               : builder_.CreateICmpEQ(builder_.CreateSub(at_most, at_least),
                                       span);
    if (own.check == Check::shifted &&
        instruction.getOpcode() == Instruction::And) {
      Value* next = builder_.CreateAdd(
          other(), builder_.number(instruction.getType(), 1));
      also = builder_.CreateAnd(
          also, builder_.CreateIsNull(builder_.CreateAnd(other(), next)));
    }
  }
  return builder_.CreateAnd(is_valid, also);
}

Lanes Forms::compute(Instruction& instruction,
                     llvm::function_ref<Lanes(Value*)> lanes_of) {
  llvm::SmallVector<Lanes, 3> inputs;
  for (const llvm::Use& input : inputs_of(instruction)) {
    const bool is_one_condition = llvm::isa<llvm::SelectInst>(instruction) &&
                                  input.getOperandNo() == 0 &&
                                  shape(input).is_uniform();
    inputs.push_back(is_one_condition
                         ? Lanes(builder_.unit.parts(), first(input))
                         : lanes_of(input));
  }
  return builder_.each([&](unsigned part) {
    llvm::SmallVector<Value*, 3> operands;
    for (const Lanes& input : inputs) {
      operands.push_back(input[part]);
    }
    return widen(builder_, instruction, operands);
  });
}

void Forms::define(Instruction& instruction) {
  const Shape& own = shape(&instruction);
  Form form;
  if (own.is_patterned()) {
    form.first = instruction.getType()->isIntegerTy() && own.known.isConstant()
                     ? builder_.getInt(own.known.getConstant())
                     : evaluate(instruction, 0, nullptr);
  }
  if (!own.rows.empty()) {
    form.pitch = derive_pitch(instruction);
  }
  if (own.is_assumed) {
    form.holds = builder_.getTrue();
    for (Value* input : inputs_of(instruction)) {
      form.holds = builder_.CreateAnd(form.holds, holds(input));
    }
    if (own.check != Shape::Check::none) {
      form.holds = builder_.CreateAnd(form.holds, check(instruction));
    }
  }
  if (!own.is_exact()) {
    form.lanes =
        compute(instruction, [&](Value* input) { return lanes(input); });
  }
  set(&instruction, std::move(form));
}

}  // namespace metalloid::compiler::cpu
