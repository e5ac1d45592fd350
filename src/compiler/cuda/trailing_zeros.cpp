#include "compiler/cuda/trailing_zeros.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/DataLayout.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

namespace metalloid::compiler::cuda {
namespace {

constexpr int max_zeros = 16;

bool is_number_or_address(const llvm::Value* value) {
  return value->getType()->isIntOrPtrTy();
}

int zeros_in(uint64_t number) {
  return std::min(llvm::countr_zero(number), max_zeros);
}

}  // namespace

TrailingZeros::TrailingZeros(llvm::Function& function, Supposition supposition)
    : layout_(function.getDataLayout()), supposition_(std::move(supposition)) {
  // Each starts with the most, and falls until nothing changes.
  llvm::SmallVector<const llvm::Instruction*> values;
  for (const llvm::BasicBlock* block :
       llvm::ReversePostOrderTraversal<llvm::Function*>(&function)) {
    for (const llvm::Instruction& instruction : *block) {
      if (is_number_or_address(&instruction)) {
        values.push_back(&instruction);
        zeros_[&instruction] = max_zeros;
      }
    }
  }
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (const llvm::Instruction* value : values) {
      const unsigned zeros = work_out(value);
      has_changed |= std::exchange(zeros_[value], zeros) != zeros;
    }
  }
}

unsigned TrailingZeros::of(const llvm::Value* value) const {
  return llvm::isa<llvm::Instruction>(value) ? zeros_.lookup(value)
                                             : work_out(value);
}

llvm::SmallVector<TrailingZeros::Term, 2> TrailingZeros::terms_of(
    const llvm::Value* value) const {
  using llvm::Instruction;
  const auto* user = llvm::dyn_cast<llvm::Operator>(value);
  if (user == nullptr) {
    return {};
  }
  const auto operand = [&](unsigned index) { return user->getOperand(index); };
  llvm::SmallVector<Term, 2> terms;
  switch (user->getOpcode()) {
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Or:
    case Instruction::Xor:
    case Instruction::URem:
    case Instruction::SRem:
      return {{operand(0)}, {operand(1)}};
    case Instruction::Select:
      return {{operand(1)}, {operand(2)}};
    case Instruction::Mul:
      return {{operand(0), operand(1)}};
    case Instruction::And:
      // Either operand would do, and a mask comes second.
      return {{of(operand(1)) >= of(operand(0)) ? operand(1) : operand(0)}};
    case Instruction::Shl:
    case Instruction::LShr:
    case Instruction::AShr: {
      const bool is_left = user->getOpcode() == Instruction::Shl;
      if (const auto* count = llvm::dyn_cast<llvm::ConstantInt>(operand(1))) {
        const auto places = static_cast<int>(count->getLimitedValue(64));
        return {{operand(0), nullptr, is_left ? places : -places}};
      }
      if (is_left) {
        terms.push_back({operand(0)});
      }
      return terms;
    }
    case Instruction::UDiv:
    case Instruction::SDiv:
      if (const auto* divisor = llvm::dyn_cast<llvm::ConstantInt>(operand(1));
          divisor != nullptr && divisor->getValue().isPowerOf2()) {
        terms.push_back(
            {operand(0), nullptr, -divisor->getValue().exactLogBase2()});
      }
      return terms;
    case Instruction::ZExt:
    case Instruction::SExt:
    case Instruction::Trunc:
    case Instruction::Freeze:
    case Instruction::PtrToInt:
    case Instruction::IntToPtr:
    case Instruction::AddrSpaceCast:
      return {{operand(0)}};
    case Instruction::PHI:
      for (const llvm::Use& incoming : user->operands()) {
        terms.push_back({incoming.get()});
      }
      return terms;
    case Instruction::GetElementPtr: {
      llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> indices;
      const unsigned width = layout_.getIndexTypeSizeInBits(user->getType());
      llvm::APInt offset(width, 0);
      if (llvm::cast<llvm::GEPOperator>(user)->collectOffset(layout_, width,
                                                             indices, offset)) {
        terms = {{operand(0)},
                 {llvm::ConstantInt::get(user->getContext(), offset)}};
        for (const auto& [index, scale] : indices) {
          terms.push_back({index, nullptr, zeros_in(scale.getZExtValue())});
        }
      }
      return terms;
    }
    default:
      if (llvm::isa<llvm::MinMaxIntrinsic>(value)) {
        return {{operand(0)}, {operand(1)}};
      }
      return terms;
  }
}

unsigned TrailingZeros::work_out(const llvm::Value* value) const {
  if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value)) {
    return number->isZero() ? max_zeros
                            : std::min<unsigned>(
                                  number->getValue().countr_zero(), max_zeros);
  }
  if (llvm::isa<llvm::PoisonValue>(value) ||
      (llvm::isa<llvm::UndefValue>(value) && value->getType()->isPointerTy())) {
    return max_zeros;
  }
  const auto terms = terms_of(value);
  if (terms.empty()) {
    const unsigned declared =
        value->getType()->isPointerTy()
            ? std::min<unsigned>(
                  llvm::Log2(value->getPointerAlignment(layout_)), max_zeros)
            : 0;
    if (!supposition_ || !supposition_(value)) {
      return declared;
    }
    // An integer is often a count of bits, or is divided.
    return value->getType()->isPointerTy() ? std::max(declared, supposed_zeros)
                                           : 2 * supposed_zeros;
  }
  int least = max_zeros;
  for (const Term& term : terms) {
    const unsigned zeros =
        of(term.value) + (term.factor != nullptr ? of(term.factor) : 0);
    least = std::min(least, static_cast<int>(zeros) + term.shift);
  }
  return std::max(least, 0);
}

Demands TrailingZeros::demands_of(llvm::Value* value, unsigned zeros,
                                  const TrailingZeros& known) const {
  Demands demands;
  llvm::DenseMap<llvm::Value*, int> asked;
  llvm::SmallVector<std::pair<llvm::Value*, int>> pending = {{value, zeros}};
  while (!pending.empty()) {
    const auto [next, wanted] = pending.pop_back_val();
    if (wanted <= static_cast<int>(known.of(next)) || wanted <= asked[next]) {
      continue;
    }
    asked[next] = wanted;
    const auto terms = terms_of(next);
    if (terms.empty()) {
      demands[next] = wanted;
    }
    for (const Term& term : terms) {
      int rest = wanted - term.shift;
      if (term.factor != nullptr) {
        // The first takes what the second is not known to give, if it can.
        const int share =
            std::min<int>(of(term.value), rest - known.of(term.factor));
        pending.emplace_back(term.factor, rest - std::max(share, 0));
        rest = share;
      }
      pending.emplace_back(term.value, rest);
    }
  }
  return demands;
}

}  // namespace metalloid::compiler::cuda
