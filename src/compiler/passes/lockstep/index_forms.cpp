#include "compiler/passes/lockstep/index_forms.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

#include <numeric>

#include "compiler/passes/operations.h"

namespace metalloid::compiler {
namespace {

/// No index into threadgroup memory has larger factors, though a hash may.
bool has_small_numbers(const LinearForm& form) {
  constexpr int64_t limit = int64_t{1} << 24;
  const auto is_small = [](int64_t each) {
    return -limit < each && each < limit;
  };
  return is_small(form.constant) &&
         llvm::all_of(llvm::make_second_range(form.terms), is_small);
}

Interval interval_of(const llvm::Instruction& instruction) {
  if (!instruction.getType()->isIntegerTy()) {
    return {};
  }
  const unsigned bits =
      llvm::computeKnownBits(&instruction, instruction.getDataLayout())
          .countMaxActiveBits();
  if (bits == instruction.getType()->getIntegerBitWidth()) {
    return {};
  }
  return {0, bits <= 16 ? (int64_t{1} << bits) - 1 : Interval::unbounded};
}

}  // namespace

LinearForm IndexForms::of(llvm::Value* value) {
  constexpr int max_depth = 100;
  if (const auto found = forms_.find(value); found != forms_.end()) {
    return found->second;
  }
  ++depth_;
  Form form = depth_ < max_depth ? evaluate(*value) : std::nullopt;
  if (!form || !has_small_numbers(*form)) {
    form = depth_ < max_depth ? of_operation(*value) : std::nullopt;
  }
  --depth_;
  return forms_[value] = form ? *form : unknown(*value);
}

/// Of one whose result depends on its operands alone.
IndexForms::Form IndexForms::of_operation(llvm::Value& value) {
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(&value);
  if (instruction == nullptr || instruction->mayReadOrWriteMemory() ||
      llvm::isa<llvm::PHINode, llvm::AllocaInst>(instruction) ||
      is_call_of(instruction, operation::built_in)) {
    return std::nullopt;
  }
  const auto* same = llvm::find_if(operations_, [&](const auto* each) {
    return each->isSameOperationAs(instruction);
  });
  const int64_t name =
      llvm::Instruction::OtherOpsEnd + (same - operations_.begin());
  if (same == operations_.end()) {
    operations_.push_back(instruction);
  }
  std::vector<LinearForm> operands;
  for (llvm::Value* operand : instruction->operands()) {
    // A pointer's form does not say which object it is in.
    if (operand->getType()->isPointerTy() &&
        !llvm::isa<llvm::Function>(operand)) {
      return std::nullopt;
    }
    operands.push_back(of(operand));
  }
  return variables_.result_of(name, operands, interval_of(*instruction));
}

LinearForm IndexForms::unknown(llvm::Value& value) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(&value);
  if (instruction == nullptr) {
    return variables_.add({});
  }
  return variables_.add({interval_of(*instruction),
                         uniformity_.is_uniform(*instruction),
                         loops_.getLoopFor(instruction->getParent())});
}

bool IndexForms::fits(const LinearForm& form, const llvm::Value& like,
                      bool is_signed) {
  const unsigned bits = std::min(like.getType()->getIntegerBitWidth(), 60U);
  const int64_t end = int64_t{1} << (is_signed ? bits - 1 : bits);
  const auto [least, greatest] = variables_.range_of(form);
  const bool may_be_open = bits >= 16;
  const bool is_bare = form.constant == 0 && form.terms.size() == 1 &&
                       form.terms.begin()->second == 1;
  return (least == -Interval::unbounded ? may_be_open && (is_signed || is_bare)
                                        : least >= (is_signed ? -end : 0)) &&
         (greatest == Interval::unbounded ? may_be_open : greatest < end);
}

IndexForms::Form IndexForms::evaluate(llvm::Value& value) {
  if (auto* number = llvm::dyn_cast<llvm::ConstantInt>(&value);
      number != nullptr && number->getBitWidth() <= 64) {
    return LinearForm{number->getSExtValue()};
  }
  if (llvm::isa<llvm::Argument, llvm::GlobalVariable>(value)) {
    return LinearForm();
  }
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&value)) {
    return of_load(*load);
  }
  if (!value.getType()->isIntOrPtrTy()) {
    return std::nullopt;
  }
  if (auto* step = llvm::dyn_cast<llvm::GEPOperator>(&value)) {
    return of_address(*step);
  }
  if (llvm::isa<llvm::AddrSpaceCastOperator, llvm::FreezeInst>(value)) {
    return of(llvm::cast<llvm::User>(value).getOperand(0));
  }
  if (auto* cast = llvm::dyn_cast<llvm::CastInst>(&value)) {
    return of_cast(*cast);
  }
  if (auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(&value)) {
    return of_arithmetic(*operation);
  }
  if (auto* call = llvm::dyn_cast<llvm::CallInst>(&value)) {
    return of_call(*call);
  }
  if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&value)) {
    return of_phi(*phi);
  }
  return std::nullopt;
}

IndexForms::Form IndexForms::of_address(llvm::GEPOperator& step) {
  llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> indices;
  llvm::APInt offset(64, 0);
  if (!step.collectOffset(uniformity_.kernel().getDataLayout(), 64, indices,
                          offset)) {
    return std::nullopt;
  }
  LinearForm form = of(step.getPointerOperand()) + offset.getSExtValue();
  for (const auto& [index, scale] : indices) {
    form = form + of(index) * scale.getSExtValue();
  }
  return form;
}

IndexForms::Form IndexForms::of_cast(llvm::CastInst& cast) {
  llvm::Value& source = *cast.getOperand(0);
  if (!llvm::isa<llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst>(cast)) {
    return std::nullopt;
  }
  const LinearForm form = of(&source);
  // As in `s[t - 1]`, where no lane that would wrap makes the access.
  const bool is_signed = llvm::isa<llvm::SExtInst>(cast) ||
                         (source.getType()->getIntegerBitWidth() >= 32 &&
                          !fits(form, source, false));
  return llvm::isa<llvm::TruncInst>(cast) || fits(form, source, is_signed)
             ? Form(form)
             : std::nullopt;
}

IndexForms::Form IndexForms::of_load(llvm::LoadInst& load) {
  if (llvm::Value* stored = fields_.value_of(load)) {
    return of(stored);
  }
  const auto* buffer = llvm::dyn_cast<llvm::Argument>(
      llvm::getUnderlyingObject(load.getPointerOperand(), 0));
  if (buffer == nullptr || !buffer->onlyReadsMemory() || !load.isSimple() ||
      load.getType()->isPointerTy()) {
    return std::nullopt;
  }
  // The last operand stands for the type.
  return variables_.result_of(load.getOpcode(),
                              {of(load.getPointerOperand()),
                               {buffer->getArgNo()},
                               of(llvm::PoisonValue::get(load.getType()))});
}

IndexForms::Form IndexForms::of_call(llvm::CallInst& call) {
  const llvm::StringRef name = call.getCalledOperand()->getName();
  if (name == operation::lane) {
    return variables_.lane();
  }
  if (name != operation::built_in ||
      !llvm::all_of(call.args(), llvm::IsaPred<llvm::ConstantInt>)) {
    return std::nullopt;
  }
  return variables_.built_in(
      static_cast<msl::BuiltIn>(of(call.getArgOperand(0)).constant),
      of(call.getArgOperand(1)).constant);
}

IndexForms::Form IndexForms::of_arithmetic(llvm::BinaryOperator& operation) {
  using Instruction = llvm::Instruction;
  const LinearForm first = of(operation.getOperand(0));
  const LinearForm second = of(operation.getOperand(1));
  const int64_t number = second.is_constant() ? second.constant : -1;
  const int64_t power = number >= 0 && number < 24 ? int64_t{1} << number : 0;
  Form form;
  switch (operation.getOpcode()) {
    case Instruction::Add:
      return first + second;
    case Instruction::Sub:
      return first - second;
    case Instruction::Mul:
      return variables_.multiply(first, second);
    case Instruction::Shl:
      form = power != 0 ? Form(first * power) : std::nullopt;
      break;
    case Instruction::LShr:
    case Instruction::AShr:
      form = of_division(first, power, operation);
      break;
    case Instruction::And:
    case Instruction::Or:
    case Instruction::Xor:
      form = of_bits(operation.getOpcode(), first, second);
      form = form ? form : of_bits(operation.getOpcode(), second, first);
      break;
    default:
      form = of_division(first, number, operation);
  }
  return form;
}

IndexForms::Form IndexForms::of_bits(unsigned opcode, const LinearForm& first,
                                     const LinearForm& second) {
  const auto low_part = [&](int bits) {
    return bits == 0 ? LinearForm()
                     : variables_.divide(first, int64_t{1} << bits)[1];
  };
  if (opcode == llvm::Instruction::And) {
    const auto mask = static_cast<uint64_t>(second.constant);
    if (!second.is_constant() || !llvm::isShiftedMask_64(mask)) {
      return std::nullopt;
    }
    return (second.constant < 0 ? first : low_part(std::bit_width(mask))) -
           low_part(std::countr_zero(mask));
  }
  // Numbers with no bit in common are added.
  auto bits = static_cast<uint64_t>(first.constant);
  for (const auto& [variable, factor] : first.terms) {
    bits |= static_cast<uint64_t>(factor);
  }
  const Interval range = variables_.range_of(second);
  const bool is_apart = range.least >= 0 &&
                        static_cast<uint64_t>(range.greatest) < (bits & -bits);
  return is_apart ? Form(first + second) : std::nullopt;
}

IndexForms::Form IndexForms::of_division(const LinearForm& dividend,
                                         int64_t divisor,
                                         llvm::BinaryOperator& operation) {
  using Instruction = llvm::Instruction;
  const Instruction::BinaryOps opcode = operation.getOpcode();
  const bool truncates =
      opcode == Instruction::SDiv || opcode == Instruction::SRem;
  const bool survives_wrapping =
      opcode == Instruction::URem && llvm::isPowerOf2_64(divisor);
  if (divisor <= 0 ||
      !(survives_wrapping ||
        fits(dividend, operation, truncates || opcode == Instruction::AShr))) {
    return std::nullopt;
  }
  const auto [quotient, remainder] =
      variables_.divide(dividend, divisor,
                        !truncates || variables_.range_of(dividend).least >= 0);
  return opcode == Instruction::URem || opcode == Instruction::SRem ? remainder
                                                                    : quotient;
}

/// A counter is its start, plus its step for each turn.
LinearForm IndexForms::of_phi(llvm::PHINode& phi) {
  LinearForm counter = forms_[&phi] = unknown(phi);
  const llvm::Loop* loop = loops_.getLoopFor(phi.getParent());
  llvm::BasicBlock* before = nullptr;
  llvm::BasicBlock* latch = nullptr;
  if (loop == nullptr || loop->getHeader() != phi.getParent() ||
      !loop->getIncomingAndBackEdge(before, latch) ||
      (phi.getType()->isIntegerTy() &&
       phi.getType()->getIntegerBitWidth() < 16)) {
    return counter;
  }
  const LinearForm step = of(phi.getIncomingValueForBlock(latch)) - counter;
  if (llvm::any_of(llvm::make_first_range(step.terms), [&](int number) {
        const IndexVariable& part = variables_[number];
        return loop->contains(part.loop) ||
               (!part.is_uniform && part.loop != nullptr);
      })) {
    return counter;
  }
  const LinearForm value =
      of(phi.getIncomingValueForBlock(before)) +
      variables_.multiply(variables_.turns_of(*loop), step);
  variables_[counter.terms.begin()->first].facts = {equal(counter, value)};
  return value;
}

std::optional<Constraint> IndexForms::meaning_of(llvm::Value* condition,
                                                 bool holds) {
  auto* test = llvm::dyn_cast<llvm::ICmpInst>(condition);
  if (test == nullptr || !test->getOperand(0)->getType()->isIntegerTy()) {
    return std::nullopt;
  }
  const auto relation =
      holds ? test->getPredicate() : test->getInversePredicate();
  const llvm::Value& like = *test->getOperand(0);
  LinearForm high = of(test->getOperand(0));
  LinearForm low = of(test->getOperand(1));
  if (llvm::ICmpInst::isLT(relation) || llvm::ICmpInst::isLE(relation)) {
    std::swap(high, low);
  }
  // An unsigned number that has wrapped below 0 is greater than its form.
  const bool is_unsigned = llvm::ICmpInst::isUnsigned(relation);
  if (relation == llvm::ICmpInst::ICMP_NE || !fits(high, like, !is_unsigned) ||
      !(fits(low, like, true) || (is_unsigned && fits(low, like, false)))) {
    return std::nullopt;
  }
  return relation == llvm::ICmpInst::ICMP_EQ           ? equal(high, low)
         : llvm::ICmpInst::isStrictPredicate(relation) ? greater(high, low)
                                                       : at_least(high, low);
}

}  // namespace metalloid::compiler
