// `ldmatrix` loads a matrix from threadgroup memory, transposed or not, if each
// row starts on a multiple of 16 bytes. Lane n gives the address of row n % 8.
//
//   call i32 @__msl_matrix_load_16(i32 -1, ptr %corner, i64 24, i32 1)
//
// becomes
//
//   %row = getelementptr i16, ptr addrspace(3) %corner, i32 (24 * (lane % 8))
//   call i32 @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.trans.b16(%row)
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/cuda/passes.h"
#include "compiler/cuda/trailing_zeros.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

bool is_in_threadgroup(const llvm::Value* address) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(address, objects, nullptr, 0);
  return llvm::all_of(objects, [](const llvm::Value* object) {
    return object->getType()->getPointerAddressSpace() == threadgroup_space;
  });
}

void use_ldmatrix(llvm::CallInst& load, bool is_transposed) {
  using namespace llvm::Intrinsic;
  llvm::IRBuilder<> builder(&load);
  llvm::Value* row = builder.CreateAnd(
      builder.CreateIntrinsic(nvvm_read_ptx_sreg_tid_x, {}), 7);
  llvm::Type* pointer = builder.getPtrTy(threadgroup_space);
  llvm::Value* address = builder.CreateGEP(
      builder.getInt16Ty(),
      builder.CreateAddrSpaceCast(load.getArgOperand(1), pointer),
      builder.CreateMul(builder.CreateZExt(row, builder.getInt64Ty()),
                        load.getArgOperand(2)));
  builder.CreateIntrinsic(nvvm_bar_warp_sync, {load.getArgOperand(0)});
  load.replaceAllUsesWith(builder.CreateIntrinsic(
      is_transposed ? nvvm_ldmatrix_sync_aligned_m8n8_x1_trans_b16
                    : nvvm_ldmatrix_sync_aligned_m8n8_x1_b16,
      {pointer}, {address}));
  load.eraseFromParent();
}

const NamedPass whole_matrices_pass("load-whole-matrices", load_whole_matrices);

}  // namespace

void load_whole_matrices(llvm::Module& module) {
  auto loads = calls_of(module, "__msl_matrix_load_16");
  if (loads.empty()) {
    return;
  }
  const TrailingZeros zeros(*loads[0]->getFunction());
  llvm::erase_if(loads, [&](const llvm::CallInst* load) {
    return !llvm::isa<llvm::ConstantInt>(load->getArgOperand(3)) ||
           !is_in_threadgroup(load->getArgOperand(1)) ||
           zeros.of(load->getArgOperand(1)) < 4 ||
           zeros.of(load->getArgOperand(2)) < 3;
  });
  for (llvm::CallInst* load : loads) {
    use_ldmatrix(
        *load,
        !llvm::cast<llvm::Constant>(load->getArgOperand(3))->isNullValue());
  }
}

}  // namespace metalloid::compiler::cuda
