// Operands that are widened halves or bfloats lose nothing in the tensor cores'
// narrow instructions, which take their right operand transposed.
//
//   %a = fpext <2 x half> %left to <2 x float>
//   %b = fpext <2 x half> %right to <2 x float>
//   call <2 x float> @__msl_matrix_product(i32 -1, %a, %b, %sums)
//
// becomes, with each pair as a word,
//
//   %turned = call i32 @__msl_cuda_transpose(i32 %right)
//   call <2 x float> @__msl_cuda_half_product(i32 %left, i32 %turned, %sums)
//
// A right operand that comes straight from memory is loaded transposed instead.
#include <llvm/IR/InstIterator.h>

#include "compiler/cuda/matrices/operands.h"
#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

void narrow_products(llvm::Function& function, llvm::Type* element,
                     llvm::StringRef name) {
  Narrower narrower(element, function.getDataLayout());
  Transposer transposer(function);
  for (llvm::Instruction& instruction :
       llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (!is_call_of(&instruction, matrix_product) ||
        !narrower.can_narrow(call->getArgOperand(1)) ||
        !narrower.can_narrow(call->getArgOperand(2))) {
      continue;
    }
    llvm::IRBuilder<> builder(call);
    llvm::Type* word = builder.getInt32Ty();
    llvm::Value* left =
        builder.CreateBitCast(narrower.narrow(call->getArgOperand(1)), word);
    llvm::Value* right =
        transposer.transpose(narrower.narrow(call->getArgOperand(2)), builder);
    call->replaceAllUsesWith(call_on_registers(
        builder, name, call->getType(), {left, right, call->getArgOperand(3)}));
    call->eraseFromParent();
  }
}

const NamedPass narrow_pass("narrow-matrix-products", narrow_matrix_products);

}  // namespace

void narrow_matrix_products(llvm::Module& module) {
  llvm::LLVMContext& context = module.getContext();
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) {
      continue;
    }
    narrow_products(function, llvm::Type::getHalfTy(context), half_product);
    narrow_products(function, llvm::Type::getBFloatTy(context), bfloat_product);
  }
}

}  // namespace metalloid::compiler::cuda
