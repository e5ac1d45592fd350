#pragma once

#include <llvm/IR/IRBuilder.h>

#include <map>
#include <vector>

namespace metalloid::compiler::cuda {

/// Works out values that depend on nothing but a thread's number in a flat
/// block, for each of its first `count` threads.
class ThreadFunctions {
 public:
  using Offsets = std::vector<int64_t>;

  ThreadFunctions(llvm::Function& kernel, size_t count)
      : layout_(kernel.getDataLayout()),
        count_(count),
        builder_(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()) {}

  /// Moves `address` back to a threadgroup variable, and gives each thread's
  /// distance from that in bytes. Empty if there is no such variable.
  Offsets offsets_of(llvm::Value*& address);

  /// What a value that offsets_of() has met is in the SIMD group's first lane.
  llvm::Value* in_first_lane(llvm::Value* value);

 private:
  /// One for each thread, or none.
  using Values = std::vector<llvm::Constant*>;

  const Values& values_of(llvm::Value* value, int depth);
  Values work_out(llvm::Value* value, int depth);

  const llvm::DataLayout& layout_;
  size_t count_;
  llvm::IRBuilder<> builder_;
  std::map<llvm::Value*, Values> values_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> first_lanes_;
};

}  // namespace metalloid::compiler::cuda
