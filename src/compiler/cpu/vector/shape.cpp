#include "compiler/cpu/vector/shape.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IntrinsicInst.h>

#include <numeric>
#include <optional>

namespace metalloid::compiler::cpu {
namespace {

using llvm::Instruction;
using llvm::KnownBits;
using Check = Shape::Check;

class Deriver {
 public:
  Deriver(const Instruction& instruction, llvm::ArrayRef<const Shape*> operands,
          unsigned width)
      : instruction_(instruction),
        operands_(operands),
        width_(width),
        bits_(bits_in(instruction.getType())) {}

  Shape derive() const {
    if (!llvm::all_of(operands_, std::mem_fn(&Shape::is_patterned))) {
      return Shape::varying();
    }
    const bool is_flat = llvm::all_of(operands_, std::mem_fn(&Shape::is_flat));
    if (!is_flat && !has_integers()) {
      return Shape::varying();
    }
    if (std::optional<Shape> folded = is_flat ? std::nullopt : fold()) {
      return *folded;
    }
    Shape shape = is_flat ? with(Pattern()) : follow_pattern();
    if (shape.is_patterned()) {
      shape.known = has_integers() ? known_bits() : KnownBits(bits_);
      shape.is_assumed =
          shape.check != Check::none ||
          llvm::any_of(operands_, std::mem_fn(&Shape::is_assumed));
    }
    return shape;
  }

 private:
  const Shape& operand(unsigned index) const { return *operands_[index]; }

  bool has_integers() const {
    const auto is_integer = [](const llvm::Value* value) {
      const llvm::Type* type = value->getType();
      return type->isPointerTy() ||
             (type->isIntegerTy() && type->getIntegerBitWidth() <= 64);
    };
    return is_integer(&instruction_) &&
           llvm::all_of(instruction_.operand_values(), is_integer);
  }

  llvm::Intrinsic::ID intrinsic() const {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction_);
    return call != nullptr ? call->getIntrinsicID()
                           : llvm::Intrinsic::not_intrinsic;
  }

  std::optional<int64_t> number(unsigned index) const {
    if (operand(index).is_uniform() && operand(index).is_constant()) {
      return operand(index).known.getConstant().getSExtValue();
    }
    return std::nullopt;
  }

  /// The pattern of these values of the lanes.
  Pattern pattern(llvm::function_ref<uint64_t(unsigned)> value_at) const {
    Pattern result;
    const uint64_t first = value_at(0);
    for (unsigned lane = 0; lane < width_; ++lane) {
      result.push_back(llvm::SignExtend64(value_at(lane) - first, bits_));
    }
    return llvm::all_equal(result) ? Pattern() : result;
  }

  static Shape with(Pattern offsets, Pattern rows = {}) {
    Shape shape;
    shape.kind = Shape::Kind::patterned;
    shape.offsets = std::move(offsets);
    shape.rows = std::move(rows);
    return shape;
  }

  Shape like(unsigned subject) const {
    const Pattern& offsets = operand(subject).offsets;
    Shape shape =
        with(pattern([&](unsigned lane) { return at_lane(offsets, lane); }),
             operand(subject).rows);
    shape.subject = subject;
    return shape;
  }

  Shape assuming(Shape shape, Check check, bool is_signed,
                 unsigned subject = 0) const {
    shape.check = check;
    shape.is_signed = is_signed;
    shape.subject = subject;
    return operand(subject).is_narrow() ? shape : Shape::varying();
  }

  std::optional<Shape> fold() const {
    if (llvm::isa<llvm::CallInst>(instruction_) &&
        intrinsic() == llvm::Intrinsic::not_intrinsic) {
      return std::nullopt;
    }
    if (!instruction_.getType()->isIntegerTy() ||
        !llvm::all_of(operands_, std::mem_fn(&Shape::is_constant))) {
      return std::nullopt;
    }
    llvm::SmallVector<uint64_t, 32> values;
    for (unsigned lane = 0; lane < width_; ++lane) {
      llvm::SmallVector<llvm::Constant*> constants;
      for (const Shape* each : operands_) {
        constants.push_back(llvm::ConstantInt::get(
            instruction_.getContext(),
            each->known.getConstant() + at_lane(each->offsets, lane)));
      }
      if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction_)) {
        constants.push_back(call->getCalledFunction());
      }
      const auto* result = llvm::dyn_cast_or_null<llvm::ConstantInt>(
          llvm::ConstantFoldInstOperands(&instruction_, constants,
                                         instruction_.getDataLayout()));
      if (result == nullptr) {
        return Shape::varying();
      }
      values.push_back(result->getZExtValue());
    }
    Shape shape = with(pattern([&](unsigned lane) { return values[lane]; }));
    shape.known = KnownBits::makeConstant(llvm::APInt(bits_, values[0]));
    return shape;
  }

  KnownBits known_bits() const {
    if (operands_.empty()) {
      return KnownBits(bits_);
    }
    const KnownBits& a = operand(0).known;
    const KnownBits& b = operands_.back()->known;
    // A shift by too much is poison, of which LLVM would know every bit.
    if (instruction_.isShift() && b.getMaxValue().uge(bits_)) {
      return KnownBits(bits_);
    }
    switch (instruction_.getOpcode()) {
      case Instruction::Add:
        return KnownBits::add(a, b);
      case Instruction::Sub:
        return KnownBits::sub(a, b);
      case Instruction::Mul:
        return KnownBits::mul(a, b);
      case Instruction::Shl:
        return KnownBits::shl(a, b);
      case Instruction::LShr:
        return KnownBits::lshr(a, b);
      case Instruction::AShr:
        return KnownBits::ashr(a, b);
      case Instruction::And:
        return a & b;
      case Instruction::Or:
        return a | b;
      case Instruction::Xor:
        return a ^ b;
      case Instruction::UDiv:
        return b.isNonZero() ? KnownBits::udiv(a, b) : KnownBits(bits_);
      case Instruction::URem:
        return b.isNonZero() ? KnownBits::urem(a, b) : KnownBits(bits_);
      case Instruction::Trunc:
      case Instruction::ZExt:
      case Instruction::Freeze:
        return a.zextOrTrunc(bits_);
      case Instruction::SExt:
        return a.sext(bits_);
      case Instruction::Select:
        return operand(1).known.intersectWith(b);
      default:
        return llvm::isa<llvm::MinMaxIntrinsic>(instruction_)
                   ? a.intersectWith(b)
                   : KnownBits(bits_);
    }
  }

  Shape follow_pattern() const {
    switch (instruction_.getOpcode()) {
      case Instruction::Add:
      case Instruction::GetElementPtr:
        return sum(1);
      case Instruction::Sub:
        return sum(-1);
      case Instruction::Mul:
        return operand(1).is_flat()   ? product(0)
               : operand(0).is_flat() ? product(1)
                                      : Shape::varying();
      case Instruction::Shl:
        return operand(1).is_flat() ? product(0) : Shape::varying();
      case Instruction::Trunc:
      case Instruction::Freeze:
      case Instruction::PtrToInt:
      case Instruction::AddrSpaceCast:
        return like(0);
      case Instruction::IntToPtr:
      case Instruction::ZExt:
      case Instruction::SExt:
        return operand(0).known.getBitWidth() == bits_
                   ? like(0)
                   : if_ordered(like(0),
                                llvm::isa<llvm::SExtInst>(instruction_));
      case Instruction::And:
      case Instruction::Or:
      case Instruction::Xor:
        return bitwise();
      case Instruction::LShr:
      case Instruction::AShr:
      case Instruction::UDiv:
      case Instruction::SDiv:
      case Instruction::URem:
      case Instruction::SRem:
        return operand(1).is_flat() ? division() : Shape::varying();
      case Instruction::ICmp:
        return comparison();
      case Instruction::Select:
        return selection();
      default:
        return extreme();
    }
  }

  Shape sum(int64_t sign) const {
    if (operands_.size() != 2) {
      return Shape::varying();
    }
    const Shape& a = operand(0);
    const Shape& b = operand(1);
    if (!a.rows.empty() && !b.rows.empty() && a.rows != b.rows) {
      return Shape::varying();
    }
    return with(pattern([&](unsigned lane) {
                  return static_cast<uint64_t>(at_lane(a.offsets, lane)) +
                         static_cast<uint64_t>(at_lane(b.offsets, lane)) * sign;
                }),
                a.rows.empty() ? b.rows : a.rows);
  }

  Shape product(unsigned subject) const {
    const Shape& from = operand(subject);
    Shape shape = like(subject);
    if (const std::optional<int64_t> known = number(1 - subject)) {
      const uint64_t factor =
          instruction_.isShift() ? uint64_t{1} << (*known & 63) : *known;
      shape.offsets = pattern(
          [&](unsigned lane) { return at_lane(from.offsets, lane) * factor; });
      return shape;
    }
    if (from.offsets.empty()) {
      return shape;
    }
    if (least_of(from.offsets) < 0) {
      return Shape::varying();
    }
    const int64_t step =
        std::accumulate(from.offsets.begin(), from.offsets.end(), int64_t{0},
                        std::gcd<int64_t, int64_t>);
    Pattern rows = from.offsets;
    for (int64_t& row : rows) {
      row /= step;
    }
    if (from.rows.empty() || from.rows == rows) {
      shape.offsets.clear();
      shape.rows = rows;
      shape.offset_per_row = step;
      return shape;
    }
    shape.check = Check::unscaled;
    return instruction_.isShift() ? Shape::varying() : shape;
  }

  Shape if_ordered(Shape shape, bool is_signed) const {
    const Shape& from = operand(0);
    if (from.rows.empty()) {
      const auto wide = [&](const llvm::APInt& value) {
        return is_signed ? value.sext(128) : value.zext(128);
      };
      const auto fits = [&](const llvm::APInt& first, int64_t offset) {
        const llvm::APInt end = wide(first) + llvm::APInt(128, offset, true);
        return wide(end.trunc(first.getBitWidth())) == end;
      };
      const KnownBits& known = from.known;
      if (fits(is_signed ? known.getSignedMinValue() : known.getMinValue(),
               least_of(from.offsets)) &&
          fits(is_signed ? known.getSignedMaxValue() : known.getMaxValue(),
               most_of(from.offsets))) {
        return shape;
      }
    }
    return assuming(std::move(shape), Check::ordered, is_signed);
  }

  /// How many low bits of it are known in every lane, short of the sign.
  static unsigned known_low_bits(const Shape& shape) {
    if (!shape.rows.empty()) {
      return 0;
    }
    return std::min({(shape.known.Zero | shape.known.One).countr_one(),
                     shape.known.getBitWidth() - 1, 62U});
  }

  /// A lane's value, less the bits from `low` on of the first lane's.
  static int64_t low_part(const Shape& shape, unsigned low, unsigned lane) {
    return static_cast<int64_t>(shape.known.One.getLoBits(low).getZExtValue() +
                                at_lane(shape.offsets, lane));
  }

  /// Whether the lanes differ only in so many low bits.
  bool is_confined(const Shape& shape, unsigned low) const {
    return shape.rows.empty() &&
           llvm::all_of(llvm::seq(width_), [&](unsigned lane) {
             return low_part(shape, low, lane) >> low == 0;
           });
  }

  Shape bitwise() const {
    const Shape& a = operand(0);
    const Shape& b = operand(1);
    const unsigned low = std::min(known_low_bits(a), known_low_bits(b));
    const std::optional<int64_t> mask = number(1);
    const bool is_plain_above =
        mask && a.rows.empty() && (*mask >> low == 0 || *mask >> low == -1);
    if (is_plain_above || (is_confined(a, low) && is_confined(b, low))) {
      return with(pattern([&](unsigned lane) {
        const int64_t x = low_part(a, low, lane);
        const int64_t y = is_plain_above ? *mask : low_part(b, low, lane);
        const unsigned opcode = instruction_.getOpcode();
        return opcode == Instruction::And  ? x & y
               : opcode == Instruction::Or ? x | y
                                           : x ^ y;
      }));
    }
    if (instruction_.getOpcode() != Instruction::And) {
      return Shape::varying();
    }
    if (!mask) {
      const unsigned subject = a.is_flat() ? 1 : 0;
      return operand(1 - subject).is_flat()
                 ? assuming(like(subject), Check::shifted, false, subject)
                 : Shape::varying();
    }
    const auto bits = static_cast<uint64_t>(*mask);
    if (llvm::isMask_64(bits) && is_rarely_crossed(bits)) {
      return assuming(like(0), Check::shifted, false);
    }
    if (llvm::isMask_64(~bits) && is_rarely_crossed(~bits)) {
      return assuming(with({}), Check::constant, false);
    }
    return Shape::varying();
  }

  /// Whether most vectors lie between two multiples of this.
  bool is_rarely_crossed(uint64_t period) const {
    const Shape& from = operand(0);
    const bool keeps_all =
        period >= UINT16_MAX && instruction_.isBitwiseLogicOp();
    return from.is_narrow() && (from.rows.empty() || keeps_all) &&
           period / 2 > static_cast<uint64_t>(most_of(from.offsets) -
                                              least_of(from.offsets));
  }

  Shape division() const {
    const unsigned opcode = instruction_.getOpcode();
    const bool is_signed = opcode == Instruction::AShr ||
                           opcode == Instruction::SDiv ||
                           opcode == Instruction::SRem;
    const bool is_remainder =
        opcode == Instruction::URem || opcode == Instruction::SRem;
    const Shape& from = operand(0);
    if (!from.rows.empty()) {
      return from.offsets.empty() && !is_remainder && number(1) > 0
                 ? assuming(like(0), Check::divisible, true)
                 : Shape::varying();
    }
    if (const std::optional<int64_t> known = number(1)) {
      const uint64_t divisor =
          instruction_.isShift() ? uint64_t{1} << (*known & 63) : *known;
      if (*known > 0 && llvm::has_single_bit(divisor)) {
        const Shape shape =
            by_power_of_two(llvm::Log2_64(divisor), is_remainder, is_signed);
        if (shape.is_patterned()) {
          return shape;
        }
      }
      if (!is_rarely_crossed(divisor)) {
        return Shape::varying();
      }
    } else if (instruction_.isShift()) {
      return Shape::varying();
    }
    return is_remainder ? assuming(like(0), Check::shifted, is_signed)
                        : assuming(with({}), Check::constant, is_signed);
  }

  Shape by_power_of_two(unsigned shift, bool is_remainder,
                        bool is_signed) const {
    const Shape& from = operand(0);
    const unsigned low = known_low_bits(from);
    const int64_t rest = static_cast<int64_t>((uint64_t{1} << shift) - 1);
    const bool is_apart = is_confined(from, low);
    if (!is_apart && shift > low &&
        llvm::any_of(from.offsets,
                     [&](int64_t offset) { return (offset & rest) != 0; })) {
      return Shape::varying();
    }
    const Shape shape = with(pattern([&](unsigned lane) {
      const int64_t value = low_part(from, low, lane);
      return is_remainder ? value & rest : value >> shift;
    }));
    if (is_signed && !instruction_.isShift()) {
      return is_apart && from.known.isNonNegative()
                 ? shape
                 : assuming(shape, Check::not_negative, true);
    }
    return is_apart ? shape : if_ordered(shape, is_signed);
  }

  Shape comparison() const {
    const auto& compare = llvm::cast<llvm::ICmpInst>(instruction_);
    const unsigned subject = operand(0).is_flat() ? 1 : 0;
    const Shape& bound = operand(1 - subject);
    if (!bound.is_flat() || compare.getOperand(0)->getType()->isPointerTy()) {
      return Shape::varying();
    }
    if (compare.isEquality()) {
      return assuming(with({}), Check::misses, false, subject);
    }
    // Lanes that differ only in low bits are on one side of a round number.
    const auto predicate =
        subject == 0 ? compare.getPredicate() : compare.getSwappedPredicate();
    const unsigned round_bits =
        llvm::ICmpInst::isLT(predicate) || llvm::ICmpInst::isGE(predicate)
            ? bound.known.countMinTrailingZeros()
            : bound.known.countMinTrailingOnes();
    if (is_confined(operand(subject),
                    std::min(round_bits, known_low_bits(operand(subject))))) {
      return with({});
    }
    return assuming(with({}), Check::constant, compare.isSigned(), subject);
  }

  Shape selection() const {
    if (!operand(0).is_flat()) {
      return Shape::varying();
    }
    if (operand(1).has_pattern_of(operand(2))) {
      return like(1);
    }
    const unsigned subject = operand(1).is_flat() ? 2 : 1;
    Shape shape = like(subject);
    shape.check = Check::picked;
    return operand(3 - subject).is_flat() ? shape : Shape::varying();
  }

  /// An index that is clamped is mostly left as it is.
  Shape extreme() const {
    const auto* call = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&instruction_);
    if (call == nullptr) {
      return Shape::varying();
    }
    const unsigned subject = operand(0).is_flat() ? 1 : 0;
    return operand(1 - subject).is_flat()
               ? assuming(like(subject), Check::shifted, call->isSigned(),
                          subject)
               : Shape::varying();
  }

  const Instruction& instruction_;
  llvm::ArrayRef<const Shape*> operands_;
  unsigned width_;
  unsigned bits_;
};

}  // namespace

unsigned bits_in(const llvm::Type* type) {
  if (type->isPointerTy()) {
    return 64;
  }
  return type->isIntegerTy() ? type->getIntegerBitWidth() : 1;
}

bool Shape::is_narrow() const {
  const unsigned bits = std::min(known.getBitWidth(), 32U);
  const int64_t limit = bits < 8 ? 0 : int64_t{1} << (bits - 3);
  return is_patterned() && least_of(offsets) > -limit &&
         most_of(offsets) < limit && most_of(rows) < limit;
}

Shape Shape::uniform(const llvm::Type* type) {
  Shape shape;
  shape.kind = Kind::patterned;
  shape.known = KnownBits(bits_in(type));
  return shape;
}

Shape Shape::varying() {
  Shape shape;
  shape.kind = Kind::varying;
  return shape;
}

Shape derive_shape(const Instruction& instruction,
                   llvm::ArrayRef<const Shape*> operands, unsigned width) {
  return Deriver(instruction, operands, width).derive();
}

}  // namespace metalloid::compiler::cpu
