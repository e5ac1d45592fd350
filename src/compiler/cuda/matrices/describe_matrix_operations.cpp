// Matrix operations stay calls while LLVM optimises, so that later passes can
// tell them. This says what they do with their pointers, and, since tensor
// cores need every lane anyway, drops their masks. Loads and stores still order
// all memory. A product orders none.
//
//   call i32 @__msl_matrix_load_16(i32 %lanes, ptr %corner, i64 8, i32 0)
//
// becomes
//
//   call i32 @__msl_matrix_load_16(i32 -1, ptr readonly captures(none) %corner,
//                                  i64 8, i32 0)
#include <llvm/IR/Constants.h>
#include <llvm/Support/ModRef.h>

#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

void describe(llvm::Module& module, llvm::StringRef name,
              llvm::ModRefInfo access) {
  for (llvm::CallInst* call : calls_of(module, name)) {
    call->setArgOperand(
        0, llvm::Constant::getAllOnesValue(call->getArgOperand(0)->getType()));
    if (llvm::isNoModRef(access)) {
      call->setDoesNotAccessMemory();
    }
    call->addFnAttr(llvm::Attribute::WillReturn);
    call->setDoesNotThrow();
    for (const llvm::Use& argument : call->args()) {
      if (argument->getType()->isPointerTy()) {
        call->addParamAttr(argument.getOperandNo(),
                           llvm::Attribute::getWithCaptureInfo(
                               module.getContext(), llvm::CaptureInfo::none()));
        if (!llvm::isModSet(access)) {
          call->addParamAttr(argument.getOperandNo(),
                             llvm::Attribute::ReadOnly);
        }
      }
    }
  }
}

const NamedPass describe_pass("describe-matrix-operations",
                              describe_matrix_operations);

}  // namespace

void describe_matrix_operations(llvm::Module& module) {
  describe(module, "__msl_matrix_load_16", llvm::ModRefInfo::Ref);
  describe(module, "__msl_matrix_load_32", llvm::ModRefInfo::Ref);
  describe(module, "__msl_matrix_store_16", llvm::ModRefInfo::ModRef);
  describe(module, "__msl_matrix_store_32", llvm::ModRefInfo::ModRef);
  describe(module, "__msl_matrix_product", llvm::ModRefInfo::NoModRef);
}

}  // namespace metalloid::compiler::cuda
