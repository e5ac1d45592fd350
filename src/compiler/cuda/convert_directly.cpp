// A GPU's conversion of a float to 32 bits already saturates, and gives 0 for
// NaN. LLVM would add six instructions to make sure.
//
//   call i32 @llvm.fptosi.sat.i32.f32(float %x)
//
// becomes
//
//   call i32 @llvm.nvvm.f2i.rz(float %x)
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

void convert(llvm::IntrinsicInst& call, llvm::Intrinsic::ID direct) {
  llvm::Value* given = call.getArgOperand(0);
  if (call.getType()->getScalarSizeInBits() != 32 ||
      given->getType()->getScalarSizeInBits() > 32) {
    return;
  }
  llvm::IRBuilder<> builder(&call);
  const auto convert_one = [&](llvm::Value* value) {
    return builder.CreateIntrinsic(
        direct, {builder.CreateFPExt(value, builder.getFloatTy())});
  };
  llvm::Value* result = llvm::PoisonValue::get(call.getType());
  if (const auto* type =
          llvm::dyn_cast<llvm::FixedVectorType>(call.getType())) {
    for (uint64_t index = 0; index < type->getNumElements(); ++index) {
      result = builder.CreateInsertElement(
          result, convert_one(builder.CreateExtractElement(given, index)),
          index);
    }
  } else {
    result = convert_one(given);
  }
  call.replaceAllUsesWith(result);
  call.eraseFromParent();
}

/// The instruction for a pair is four times as fast as that for one. LLVM finds
/// it only where nothing but a pair uses the result.
void round_as_pair(llvm::FPTruncInst& rounding) {
  if (!rounding.getType()->isBFloatTy() || !rounding.getSrcTy()->isFloatTy() ||
      rounding.hasOneUse()) {
    return;
  }
  llvm::IRBuilder<> builder(&rounding);
  llvm::Value* value = rounding.getOperand(0);
  rounding.replaceAllUsesWith(builder.CreateExtractElement(
      builder.CreateIntrinsic(llvm::Intrinsic::nvvm_ff2bf16x2_rn,
                              {value, value}),
      uint64_t{0}));
  rounding.eraseFromParent();
}

const NamedPass convert_pass("convert-directly", [](llvm::Module& module) {
  convert_directly(module, true);
});

}  // namespace

void convert_directly(llvm::Module& module, bool has_bfloats) {
  using namespace llvm::Intrinsic;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
      const ID id = call != nullptr ? call->getIntrinsicID() : not_intrinsic;
      if (id == fptosi_sat || id == fptoui_sat) {
        convert(*call, id == fptosi_sat ? nvvm_f2i_rz : nvvm_f2ui_rz);
      } else if (has_bfloats && llvm::isa<llvm::FPTruncInst>(instruction)) {
        round_as_pair(llvm::cast<llvm::FPTruncInst>(instruction));
      }
    }
  }
}

}  // namespace metalloid::compiler::cuda
