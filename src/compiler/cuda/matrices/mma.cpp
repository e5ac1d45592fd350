#include "compiler/cuda/matrices/mma.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include <array>

#include "compiler/cuda/matrices/operands.h"

namespace metalloid::compiler::cuda {
namespace {

/// Two for each of the two chains. With one chain, the other 8 rows affect only
/// themselves, and leaving them unset spares moves.
using Sums = std::array<llvm::Value*, 4>;

class Emitter {
 public:
  explicit Emitter(llvm::ArrayRef<Chain> rows)
      : rows_(rows), builder_(rows.back().back()) {}

  void emit() {
    const llvm::CallInst* first = rows_[0][0];
    Sums sums = given_sums();
    if (is_call_of(first, bfloat_terms_product)) {
      sums = added(sums, bfloat_terms_sums());
    } else if (is_call_of(first, tf32_terms_product)) {
      sums = added(sums, tf32_terms_sums());
    } else {
      sums = multiply_pairs(0, 0, sums);
    }
    for (size_t row = 0; row < rows_.size(); ++row) {
      llvm::Value* pair = llvm::PoisonValue::get(first->getType());
      for (const unsigned column : {0, 1}) {
        pair =
            builder_.CreateInsertElement(pair, sums[2 * row + column], column);
      }
      rows_[row].back()->replaceAllUsesWith(pair);
    }
  }

 private:
  static constexpr unsigned left = 0;
  static constexpr unsigned right = 1;

  Sums filled(llvm::Value* value) { return {value, value, value, value}; }
  Sums zeros() {
    return filled(llvm::ConstantFP::get(builder_.getFloatTy(), 0));
  }

  llvm::Value* element_of(llvm::Value* vector, unsigned index) {
    llvm::Value* known = llvm::findScalarElement(vector, index);
    return known != nullptr ? known
                            : builder_.CreateExtractElement(vector, index);
  }

  Sums given_sums() {
    Sums sums = filled(llvm::UndefValue::get(builder_.getFloatTy()));
    for (size_t index = 0; index < 2 * rows_.size(); ++index) {
      sums[index] =
          element_of(rows_[index / 2][0]->getArgOperand(2), index % 2);
    }
    return sums;
  }

  /// Tensor cores round their sums toward zero, so long sums are kept outside.
  Sums added(Sums sums, const Sums& more) {
    for (size_t index = 0; index < 2 * rows_.size(); ++index) {
      // Sums are often scaled just before, as by a running softmax.
      auto* scaled = llvm::dyn_cast<llvm::BinaryOperator>(sums[index]);
      sums[index] =
          scaled != nullptr && scaled->getOpcode() == llvm::Instruction::FMul
              ? builder_.CreateFMA(scaled->getOperand(0), scaled->getOperand(1),
                                   more[index])
              : builder_.CreateFAdd(sums[index], more[index]);
    }
    return sums;
  }

  llvm::Value* word_at(size_t row, size_t step, unsigned side, unsigned index) {
    if (row >= rows_.size()) {
      return llvm::UndefValue::get(builder_.getInt32Ty());
    }
    llvm::Value* operand = rows_[row][step]->getArgOperand(side);
    if (!operand->getType()->isVectorTy()) {
      return operand;
    }
    return element_of(operand, index);
  }

  bool has_word(unsigned side, unsigned index) {
    for (size_t row = 0; row < rows_.size(); ++row) {
      for (size_t step = 0; step < rows_[0].size(); ++step) {
        if (word_at(row, step, side, index) != builder_.getInt32(0)) {
          return true;
        }
      }
    }
    return false;
  }

  Sums multiply(llvm::Intrinsic::ID id,
                llvm::SmallVector<llvm::Value*> operands, Sums sums) {
    llvm::append_range(operands, sums);
    llvm::Value* results = builder_.CreateIntrinsic(id, operands);
    for (const unsigned index : {0, 1, 2, 3}) {
      sums[index] = builder_.CreateExtractValue(results, index);
    }
    return sums;
  }

  /// One instruction on pairs of 16 bits, for all the steps of the chains.
  Sums multiply_pairs(unsigned left_word, unsigned right_word,
                      const Sums& sums) {
    using namespace llvm::Intrinsic;
    const size_t depth = rows_[0].size();
    llvm::SmallVector<llvm::Value*> operands;
    for (size_t index = 0; index < 2 * depth; ++index) {
      operands.push_back(word_at(index % 2, index / 2, left, left_word));
    }
    for (size_t step = 0; step < depth; ++step) {
      operands.push_back(word_at(0, step, right, right_word));
    }
    if (!is_call_of(rows_[0][0], half_product)) {
      return multiply(depth == 2 ? nvvm_mma_m16n8k16_row_col_bf16
                                 : nvvm_mma_m16n8k8_row_col_bf16,
                      operands, sums);
    }
    for (llvm::Value*& operand : operands) {
      operand = builder_.CreateBitCast(
          operand, llvm::FixedVectorType::get(builder_.getHalfTy(), 2));
    }
    return multiply(depth == 2 ? nvvm_mma_m16n8k16_row_col_f32_f32
                               : nvvm_mma_m16n8k8_row_col_f32_f32,
                    operands, sums);
  }

  /// From the smallest terms up, without those below a float's last place.
  Sums bfloat_terms_sums() {
    Sums sums = zeros();
    for (const auto& [a, b] :
         {std::pair(2, 0), {1, 1}, {0, 2}, {1, 0}, {0, 1}}) {
      if (has_word(left, a) && has_word(right, b)) {
        sums = multiply_pairs(a, b, sums);
      }
    }
    // An infinity makes NaN of these, which would hide the last product's sign.
    llvm::Constant* lowest = llvm::ConstantFP::get(
        builder_.getFloatTy(), std::numeric_limits<float>::lowest());
    for (size_t index = 0; index < 2 * rows_.size(); ++index) {
      sums[index] = builder_.CreateMaxNum(sums[index], lowest);
    }
    return multiply_pairs(0, 0, sums);
  }

  /// The instruction's two terms for each lane are its pair, in both operands.
  Sums tf32_terms_sums() {
    // The rows of a missing chain take the second term.
    const bool is_stacked = rows_.size() == 1 && has_word(left, 2);
    Sums sums = zeros();
    for (const auto& [a, b] : {std::pair(2, 0), {0, 2}, {0, 0}}) {
      const bool is_wanted = a != 0 ? has_word(left, a) && !is_stacked
                                    : b == 0 || has_word(right, b);
      for (size_t step = 0; is_wanted && step < rows_[0].size(); ++step) {
        const auto lower = [&, a = a](unsigned index) {
          return is_stacked ? word_at(0, step, left, 2 + index)
                            : word_at(1, step, left, a + index);
        };
        sums = multiply(
            llvm::Intrinsic::nvvm_mma_m16n8k8_row_col_tf32,
            {word_at(0, step, left, a), lower(0), word_at(0, step, left, a + 1),
             lower(1), word_at(0, step, right, b),
             word_at(0, step, right, b + 1)},
            sums);
      }
    }
    return is_stacked ? added(sums, {sums[2], sums[3]}) : sums;
  }

  llvm::ArrayRef<Chain> rows_;
  llvm::IRBuilder<> builder_;
};

}  // namespace

void emit_mma(llvm::ArrayRef<Chain> rows) {
  Emitter(rows).emit();
  for (const Chain& chain : rows) {
    for (llvm::CallInst* call : llvm::reverse(chain)) {
      call->eraseFromParent();
    }
  }
}

}  // namespace metalloid::compiler::cuda
