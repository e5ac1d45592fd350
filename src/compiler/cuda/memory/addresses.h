#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>

#include <optional>
#include <vector>

namespace metalloid::compiler::cuda {

/// An address, as variable parts and a constant.
struct Address {
  explicit Address(llvm::Value* pointer, const llvm::DataLayout& layout);

  /// Equal for two addresses that differ in their constants alone.
  std::vector<uintptr_t> shape;
  int64_t offset_bytes = 0;

  /// The share of the offset that is added to a narrow index before it is
  /// extended. That sum may wrap, though not within an aligned run.
  int64_t wrapping_bytes = 0;

 private:
  void add_index(llvm::Value* index, int64_t scale);

  bool has_narrow_index_ = false;
};

/// The arguments, variables or unknown pointers that it may be derived from.
llvm::SmallVector<const llvm::Value*, 2> objects_of(const llvm::Value* address);

/// Of an entry point's: nothing writes there while the kernel runs.
bool is_unchanging(const llvm::Value* address);

/// It is in a buffer in the device's memory, and unchanging.
bool is_in_unchanging_buffer(const llvm::Value* address);

bool is_in_threadgroup(const llvm::Value* address);
/// An object that is known, and is no threadgroup variable.
bool is_outside_threadgroup(const llvm::Value* object);

bool is_private(const llvm::Value* address);

/// An operand through which an instruction reads or writes.
struct AccessedPointer {
  llvm::Use* use;
  bool writes;

  llvm::Instruction* instruction() const {
    return llvm::cast<llvm::Instruction>(use->getUser());
  }
};

llvm::SmallVector<AccessedPointer, 2> pointers_accessed_by(
    llvm::Instruction& instruction);

/// It touches memory only through those pointers, and not atomically, if at
/// all. It may be a barrier of the whole group or an operation of a warp.
bool has_plain_effects(llvm::Instruction& instruction);

/// Every access of each threadgroup variable, in the order of the function.
/// Nothing if some access might be to one, and is not just steps from it.
using AccessesByVariable =
    llvm::MapVector<llvm::GlobalVariable*, std::vector<AccessedPointer>>;
std::optional<AccessesByVariable> threadgroup_accesses(
    llvm::Function& function);

/// Of such an address from its variable, in bytes.
llvm::Value* distance_from_variable(llvm::IRBuilder<>& builder,
                                    llvm::Value* address);

/// Whether moving a load or a store past `other` could change what either does.
bool must_keep_order(llvm::Instruction& access, llvm::Instruction& other);

}  // namespace metalloid::compiler::cuda
