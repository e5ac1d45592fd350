#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Function.h>

#include <functional>

namespace metalloid::compiler::cuda {

/// For each value, how many of its low bits must be 0.
using Demands = llvm::MapVector<llvm::Value*, unsigned>;

/// How many low bits of each integer and address of a function are 0. Unlike
/// LLVM's known bits, it follows chains of any length, and loops.
class TrailingZeros {
 public:
  /// Whether a value that is no sum or product may be supposed to be round.
  using Supposition = std::function<bool(const llvm::Value*)>;

  /// What it supposes: enough for the widest access.
  static constexpr unsigned supposed_zeros = 4;

  explicit TrailingZeros(llvm::Function& function,
                         Supposition supposition = nullptr);

  unsigned of(const llvm::Value* value) const;

  /// The suppositions that give `value` this many, which is at most of(value).
  /// `known` supposes nothing.
  Demands demands_of(llvm::Value* value, unsigned zeros,
                     const TrailingZeros& known) const;

 private:
  /// A value has the least that any of its terms has, or 0 if it has none.
  struct Term {
    llvm::Value* value;

    /// Its trailing zeros count too, unless it is null.
    llvm::Value* factor = nullptr;
    int shift = 0;
  };

  llvm::SmallVector<Term, 2> terms_of(const llvm::Value* value) const;
  unsigned work_out(const llvm::Value* value) const;

  const llvm::DataLayout& layout_;
  Supposition supposition_;
  llvm::DenseMap<const llvm::Value*, unsigned> zeros_;
};

}  // namespace metalloid::compiler::cuda
