// Quantised kernels convert every weight from a few bits, and a GPU converts at
// a fraction of the rate at which it adds. Bits that are put into the mantissa
// of a power of two make a float at once, which is too large by that power.
//
//   %code = and i16 (trunc (lshr i32 %word, 4)), 15
//   %weight = uitofp i16 %code to float
//
// becomes, with one instruction for the `and` and the `or`,
//
//   %bits = or i32 (and i32 %word, 240), 0x49000000
//   %weight = fsub float (bitcast %bits), 0x1p19
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

#include <cmath>

#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

constexpr unsigned mantissa_bits = 23;

/// The number `word >> shift & mask`.
struct BitField {
  llvm::Value* word;
  unsigned shift;
  uint32_t mask;
};

/// Narrow arithmetic costs extra moves, so this does it again on whole words.
/// The bits above those of `value` are arbitrary.
llvm::Value* in_low_bits(llvm::IRBuilder<>& builder, llvm::Value* value,
                         int depth = 0) {
  using llvm::Instruction;
  llvm::Type* word = builder.getInt32Ty();
  auto* step = llvm::dyn_cast<Instruction>(value);
  if (step == nullptr || value->getType() == word || depth == 6) {
    return builder.CreateZExtOrTrunc(value, word);
  }
  const auto operand = [&](unsigned index) {
    return in_low_bits(builder, step->getOperand(index), depth + 1);
  };
  switch (step->getOpcode()) {
    case Instruction::Trunc:
      return operand(0);
    case Instruction::And:
    case Instruction::Or:
    case Instruction::Xor:
    case Instruction::Add:
    case Instruction::Sub:
      return builder.CreateNAryOp(step->getOpcode(), {operand(0), operand(1)});
    case Instruction::Shl:
    case Instruction::LShr:
      if (const unsigned width = value->getType()->getIntegerBitWidth();
          width < 32) {
        return builder.CreateNAryOp(
            step->getOpcode(),
            {builder.CreateAnd(operand(0), llvm::maxUIntN(width)),
             builder.CreateZExt(step->getOperand(1), word)});
      }
      [[fallthrough]];
    default:
      return builder.CreateZExtOrTrunc(value, word);
  }
}

/// Takes the masks and shifts by constants off `value & mask`.
BitField field_of(llvm::Value* value, uint32_t mask) {
  using namespace llvm::PatternMatch;
  BitField field = {value, 0, mask};
  while (true) {
    llvm::Value* inner = nullptr;
    const llvm::APInt* constant = nullptr;
    if (match(field.word, m_And(m_Value(inner), m_APInt(constant)))) {
      field.mask &= constant->getZExtValue() >> field.shift;
    } else if (match(field.word, m_LShr(m_Value(inner), m_APInt(constant))) &&
               constant->ult(32 - field.shift)) {
      field.shift += constant->getZExtValue();
      field.mask &= ~0U >> field.shift;
    } else {
      return field;
    }
    field.word = inner;
  }
}

/// `(field ^ offset) - offset`, which with its top bit extends a field's sign.
llvm::Value* float_of(llvm::IRBuilder<>& builder, BitField field,
                      uint32_t offset) {
  // The upper fields of a word share one shift.
  if (field.shift + std::bit_width(field.mask) > mantissa_bits) {
    const unsigned first = field.shift >= 16 ? 16 : field.shift;
    field.word = builder.CreateLShr(field.word, first);
    field.shift -= first;
  }
  const float power =
      std::ldexp(1.0F, static_cast<int>(mantissa_bits - field.shift));
  llvm::Type* word = builder.getInt32Ty();
  // Given two constants, the assembler would make two instructions.
  llvm::Value* bits = builder.CreateCall(
      llvm::InlineAsm::get(
          llvm::FunctionType::get(word, {word, word, word}, false),
          "lop3.b32 $0, $1, $2, $3, 0x6a;", "=r,r,r,r", false),
      {field.word, builder.getInt32(field.mask << field.shift),
       builder.getInt32(std::bit_cast<uint32_t>(power) | offset
                                                             << field.shift)});
  llvm::cast<llvm::CallInst>(bits)->setDoesNotAccessMemory();
  return builder.CreateFSub(
      builder.CreateBitCast(bits, builder.getFloatTy()),
      llvm::ConstantFP::get(builder.getFloatTy(),
                            power + static_cast<float>(offset)));
}

/// As a float, or null if it is not worth it.
llvm::Value* converted(llvm::IRBuilder<>& builder, llvm::Value* value,
                       bool is_signed) {
  const llvm::DataLayout& layout = builder.GetInsertBlock()->getDataLayout();
  const unsigned width = value->getType()->getIntegerBitWidth();
  const llvm::KnownBits known = llvm::computeKnownBits(value, layout);
  const bool may_be_negative = is_signed && !known.isNonNegative();
  const unsigned bits = may_be_negative
                            ? llvm::ComputeMaxSignificantBits(value, layout)
                            : known.countMaxActiveBits();
  using namespace llvm::PatternMatch;
  const bool is_cut_out = width < 32 ||
                          match(value, m_And(m_Value(), m_Constant())) ||
                          llvm::isa<llvm::SExtInst, llvm::ZExtInst>(value);
  if (bits > 16 || bits == 0 || width == 1 || width > 32 || !is_cut_out) {
    return nullptr;
  }
  if (llvm::isa<llvm::SExtInst, llvm::ZExtInst>(value) &&
      bits <=
          llvm::cast<llvm::CastInst>(value)->getSrcTy()->getIntegerBitWidth()) {
    value = llvm::cast<llvm::CastInst>(value)->getOperand(0);
  }
  const uint32_t all = llvm::maxUIntN(bits);
  const BitField field = field_of(in_low_bits(builder, value), all);
  return float_of(builder, field, may_be_negative ? 1U << (bits - 1) : 0);
}

llvm::Value* converted(llvm::IRBuilder<>& builder, llvm::CastInst& cast) {
  llvm::Value* given = cast.getOperand(0);
  const bool is_signed = llvm::isa<llvm::SIToFPInst>(cast);
  llvm::Type* element = cast.getType()->getScalarType();
  const auto one = [&](llvm::Value* value) -> llvm::Value* {
    llvm::Value* exact = converted(builder, value, is_signed);
    return exact != nullptr
               ? builder.CreateFPTrunc(exact, element)
               : builder.CreateCast(cast.getOpcode(), value, element);
  };
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(cast.getType());
  if (vector == nullptr) {
    return one(given);
  }
  llvm::Value* result = llvm::PoisonValue::get(cast.getType());
  for (const uint64_t index : llvm::seq(vector->getNumElements())) {
    result = builder.CreateInsertElement(
        result, one(builder.CreateExtractElement(given, index)), index);
  }
  return result;
}

const NamedPass small_integers_pass("convert-small-integers",
                                    convert_small_integers);

}  // namespace

void convert_small_integers(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& each :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      if (llvm::isa<llvm::UIToFPInst, llvm::SIToFPInst>(each) &&
          each.getType()->getScalarSizeInBits() <= 32) {
        llvm::IRBuilder<> builder(&each);
        each.replaceAllUsesWith(
            converted(builder, llvm::cast<llvm::CastInst>(each)));
        each.eraseFromParent();
      }
    }
  }
}

}  // namespace metalloid::compiler::cuda
