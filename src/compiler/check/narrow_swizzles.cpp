// Clang reads a whole vector for `v.xy`. The other components may be unwritten,
// or another thread's, so only those that are named may count as read.
//
//   %v = load <4 x float>, ptr %p, align 16
//   %zw = shufflevector <4 x float> %v, <4 x float> poison, <i32 2, i32 3>
//   =>
//   %run = load <2 x float>, ptr (%p + 8), align 8
//   %v = the components of %run in their places, and zeros
//   %zw = shufflevector <4 x float> %v, <4 x float> poison, <i32 2, i32 3>

#include <llvm/ADT/SmallBitVector.h>

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

void narrow(llvm::LoadInst& load, llvm::ArrayRef<int> mask) {
  const unsigned width = components_in(load);
  llvm::SmallBitVector is_read(width);
  for (const int index : mask) {
    if (static_cast<unsigned>(index) < width) {
      is_read.set(static_cast<unsigned>(index));
    }
  }
  llvm::Type* element = load.getType()->getScalarType();
  const uint64_t size = element->getScalarSizeInBits() / 8;
  if (is_read.all() || size == 0) {
    return;
  }
  llvm::IRBuilder<> builder(&load);
  llvm::Value* whole = llvm::Constant::getNullValue(load.getType());
  for (unsigned first = 0, end = 0; first < width; first = end + 1) {
    for (end = first; end < width && is_read[end];) {
      ++end;
    }
    if (end == first) {
      continue;
    }
    llvm::Value* run = builder.CreateAlignedLoad(
        llvm::FixedVectorType::get(element, end - first),
        builder.CreateConstGEP1_64(element, load.getPointerOperand(), first),
        llvm::commonAlignment(load.getAlign(), first * size),
        load.isVolatile());
    for (unsigned index = first; index < end; ++index) {
      whole = builder.CreateInsertElement(
          whole, builder.CreateExtractElement(run, index - first), index);
    }
  }
  load.replaceAllUsesWith(whole);
  load.eraseFromParent();
}

const NamedPass narrow_swizzles_pass("narrow-swizzles", narrow_swizzles);

}  // namespace

void narrow_swizzles(llvm::Module& module) {
  for (llvm::Instruction* instruction : instructions_of(module)) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(instruction);
    if (load == nullptr || !load->hasOneUse()) {
      continue;
    }
    auto* swizzle = llvm::dyn_cast<llvm::ShuffleVectorInst>(load->user_back());
    if (swizzle != nullptr &&
        llvm::isa<llvm::UndefValue>(swizzle->getOperand(1))) {
      narrow(*load, swizzle->getShuffleMask());
    }
  }
}

}  // namespace metalloid::compiler::check
