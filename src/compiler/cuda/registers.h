#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/Instructions.h>

/// Estimates of what a thread keeps in its registers.
namespace metalloid::compiler::cuda {

inline uint64_t words_in(llvm::Type* type) {
  return type->isPointerTy()
             ? 2
             : llvm::divideCeil(type->getPrimitiveSizeInBits(), 32);
}

/// The most that a thread of the largest group that the kernel allows can have.
inline uint64_t register_limit(const llvm::Function& kernel) {
  const uint64_t threads =
      kernel.getFnAttributeAsParsedInteger("nvvm.maxntid", 256);
  return std::min<uint64_t>(65536 / llvm::alignTo(threads, 128), 255);
}

/// From one turn to the next.
inline uint64_t registers_carried(const llvm::Loop& loop) {
  uint64_t words = 0;
  for (const llvm::PHINode& phi : loop.getHeader()->phis()) {
    words += words_in(phi.getType());
  }
  return words;
}

}  // namespace metalloid::compiler::cuda
