// The fast tensor cores take no floats, so a float becomes a sum of narrow
// terms. Three bfloats hold one exactly. Beside an operand of halves, which
// bfloats cannot hold, it is two TF32s, which are within two units of it.
//
//   call <2 x float> @__msl_matrix_product(i32 -1, %a, %b, %sums)
//
// becomes, with each pair as a word,
//
//   %high = bfloats of %a
//   %middle = bfloats of (%a - %high)
//   %low = bfloats of (%a - %high - %middle)
//   call @__msl_cuda_bfloat_terms_product(<%high, %middle, %low>, <...>, %sums)
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include <map>

#include "compiler/cuda/matrices/operands.h"
#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

llvm::Value* no_terms(llvm::IRBuilder<>& builder, unsigned words) {
  return llvm::Constant::getNullValue(
      llvm::FixedVectorType::get(builder.getInt32Ty(), words));
}

/// The first is cut short, since the largest floats would round to infinity.
llvm::Value* bfloat_terms(llvm::IRBuilder<>& builder, llvm::Value* pair) {
  llvm::Value* x = builder.CreateExtractElement(pair, uint64_t{0});
  llvm::Value* y = builder.CreateExtractElement(pair, 1);
  const auto less = [&](llvm::Value* value, llvm::Value* bits) {
    return builder.CreateFSub(
        value, builder.CreateBitCast(bits, builder.getFloatTy()));
  };
  llvm::Value* terms = no_terms(builder, 3);
  for (const uint64_t index : {0, 1, 2}) {
    llvm::Value* term = builder.CreateBitCast(
        builder.CreateIntrinsic(index == 0 ? llvm::Intrinsic::nvvm_ff2bf16x2_rz
                                           : llvm::Intrinsic::nvvm_ff2bf16x2_rn,
                                {y, x}),
        builder.getInt32Ty());
    terms = builder.CreateInsertElement(terms, term, index);
    x = less(x, builder.CreateShl(term, 16));
    y = less(y, builder.CreateAnd(term, 0xffff0000));
  }
  return terms;
}

/// An infinite factor must make both terms the same infinity. So the second has
/// the first's sign, and where it would be 0 it is too small to count instead.
llvm::Value* tf32_terms(llvm::IRBuilder<>& builder, llvm::Value* pair,
                        bool is_exact) {
  llvm::Type* word = builder.getInt32Ty();
  llvm::Type* number = builder.getFloatTy();
  llvm::Value* terms = no_terms(builder, 4);
  for (const uint64_t index : {0, 1}) {
    llvm::Value* whole = builder.CreateExtractElement(pair, index);
    llvm::Value* bits = builder.CreateBitCast(whole, word);
    if (!is_exact) {
      bits = builder.CreateAnd(bits, 0xffffe000);
      llvm::Value* high = builder.CreateBitCast(bits, number);
      // Tensor cores cut their operands short, which this factor makes up for.
      llvm::Value* rest =
          builder.CreateFMul(builder.CreateFSub(whole, high),
                             llvm::ConstantFP::get(number, 1 + 0x1p-12));
      llvm::Value* low = builder.CreateSelect(
          builder.CreateFCmpOEQ(whole, high),
          builder.CreateFMul(high, llvm::ConstantFP::get(number, 0x1p-32)),
          rest);
      terms = builder.CreateInsertElement(
          terms, builder.CreateBitCast(low, word), 2 + index);
    }
    terms = builder.CreateInsertElement(terms, bits, index);
  }
  return terms;
}

class Splitter {
 public:
  explicit Splitter(llvm::Function& function)
      : halves_(llvm::Type::getHalfTy(function.getContext()),
                function.getDataLayout()),
        bfloats_(llvm::Type::getBFloatTy(function.getContext()),
                 function.getDataLayout()),
        transposer_(function) {}

  void split(llvm::CallInst& product) {
    llvm::Value* left = product.getArgOperand(1);
    llvm::Value* right = product.getArgOperand(2);
    const bool is_tf32 = halves_.can_narrow(left) || halves_.can_narrow(right);
    llvm::IRBuilder<> builder(&product);
    const auto terms = [&](llvm::Value* operand, bool is_right) {
      llvm::Value*& known =
          terms_[{operand, product.getParent(), is_right, is_tf32}];
      if (known == nullptr) {
        known = terms_of(builder, operand, is_right, is_tf32);
      }
      return known;
    };
    product.replaceAllUsesWith(call_on_registers(
        builder, is_tf32 ? tf32_terms_product : bfloat_terms_product,
        product.getType(),
        {terms(left, false), terms(right, true), product.getArgOperand(3)}));
  }

 private:
  llvm::Value* terms_of(llvm::IRBuilder<>& builder, llvm::Value* operand,
                        bool is_right, bool is_tf32) {
    llvm::Value* pair = operand;
    if (halves_.can_narrow(operand)) {
      pair = halves_.narrow(operand);
    } else if (bfloats_.can_narrow(operand)) {
      pair = bfloats_.narrow(operand);
    }
    const bool is_narrow = pair != operand;
    if (is_right) {
      pair = builder.CreateBitCast(transposer_.transpose(pair, builder),
                                   pair->getType());
    }
    if (is_tf32) {
      return tf32_terms(builder, builder.CreateFPExt(pair, operand->getType()),
                        is_narrow);
    }
    return is_narrow ? builder.CreateInsertElement(
                           no_terms(builder, 3),
                           builder.CreateBitCast(pair, builder.getInt32Ty()),
                           uint64_t{0})
                     : bfloat_terms(builder, pair);
  }

  Narrower halves_;
  Narrower bfloats_;
  Transposer transposer_;
  std::map<std::tuple<llvm::Value*, llvm::BasicBlock*, bool, bool>,
           llvm::Value*>
      terms_;
};

const NamedPass split_pass("split-matrix-products", split_matrix_products);

}  // namespace

void split_matrix_products(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) {
      continue;
    }
    Splitter splitter(function);
    for (llvm::Instruction& each : llvm::instructions(function)) {
      if (is_call_of(&each, matrix_product)) {
        splitter.split(llvm::cast<llvm::CallInst>(each));
      }
    }
  }
  // Only now, since the splitter knows operands by their addresses.
  for (llvm::CallInst* product : calls_of(module, matrix_product)) {
    product->eraseFromParent();
  }
}

}  // namespace metalloid::compiler::cuda
