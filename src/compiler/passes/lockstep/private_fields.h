#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

#include <optional>

namespace metalloid::compiler {

/// What a thread reads back from its own variables. A struct with an array
/// stays in memory until loops are unrolled, and so do the pointers in it.
class PrivateFields {
 public:
  using Stores = llvm::SmallVector<llvm::StoreInst*, 2>;

  explicit PrivateFields(const llvm::DominatorTree& dominators)
      : dominators_(dominators) {}

  /// Those whose value it may give. Empty if that is not known.
  Stores sources_of(llvm::LoadInst& load);

  /// The one value that it gives, or null.
  llvm::Value* value_of(llvm::LoadInst& load);

 private:
  /// Bytes of a variable. A fixed one is all that its access touches.
  struct Extent {
    int64_t begin = 0;
    int64_t end = 0;
    bool is_fixed = true;
  };

  struct Variable {
    bool has_escaped = false;
    llvm::SmallVector<std::pair<llvm::Instruction*, Extent>> writes;
    llvm::DenseMap<const llvm::LoadInst*, Extent> reads;
  };

  static Extent moved(Extent start, const llvm::GetElementPtrInst& step);
  static void follow(llvm::Value& address, Extent start, Variable& variable);
  const Variable* variable_of(llvm::LoadInst& load);

  const llvm::DominatorTree& dominators_;
  llvm::DenseMap<const llvm::Value*, Variable> variables_;
};

}  // namespace metalloid::compiler
