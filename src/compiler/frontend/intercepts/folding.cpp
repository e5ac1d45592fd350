// `uchar(300.0f)` and `5 / 0` have values in MSL, which a pass gives them. LLVM
// would fold them to poison as Clang emits them, before that pass could run.
#include <llvm/IR/ConstantFold.h>
#include <llvm/IR/Constants.h>

#include "compiler/frontend/dialect.h"

extern "C" {
llvm::Constant* original_ConstantFoldBinaryInstruction(unsigned,
                                                       llvm::Constant*,
                                                       llvm::Constant*);
llvm::Constant* original_ConstantFoldCastInstruction(unsigned, llvm::Constant*,
                                                     llvm::Type*);
}

namespace {

llvm::Constant* unless_poison(llvm::Constant* folded) {
  const bool is_poison =
      folded != nullptr && metalloid::compiler::Dialect::is_emitting() &&
      (llvm::isa<llvm::PoisonValue>(folded) || folded->containsPoisonElement());
  return is_poison ? nullptr : folded;
}

}  // namespace

llvm::Constant* llvm::ConstantFoldBinaryInstruction(unsigned Opcode,
                                                    Constant* V1,
                                                    Constant* V2) {
  return unless_poison(original_ConstantFoldBinaryInstruction(Opcode, V1, V2));
}

llvm::Constant* llvm::ConstantFoldCastInstruction(unsigned opcode, Constant* V,
                                                  Type* DestTy) {
  return unless_poison(original_ConstantFoldCastInstruction(opcode, V, DestTy));
}
