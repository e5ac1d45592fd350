#pragma once

#include <llvm/IR/Instructions.h>

#include <optional>
#include <vector>

#include "compiler/cpu/vector/shapes.h"

namespace metalloid::compiler::cpu {

/// Loads or stores that a thread makes side by side, and that are done at once.
struct Run {
  /// Its offsets are from the run's address.
  struct Field {
    llvm::Instruction* access;
    int64_t offset;
    int64_t bytes;

    /// Null for none. A guard may cover several fields.
    llvm::CallInst* guard;
    int64_t guard_offset;
    int64_t guard_bytes;

    /// What its index has more than the run's. The offset is true unless that
    /// sum wraps.
    int64_t step;
  };

  /// A narrow integer of which the address holds `scale` times the extension.
  struct Index {
    llvm::Value* value;
    int64_t scale;
    bool is_signed;

    /// The rest of the address is uniform.
    bool is_all_that_varies = false;
  };

  bool is_write = false;
  llvm::Value* address = nullptr;
  const llvm::Value* root = nullptr;
  std::optional<Index> index;

  /// Runs that have different numbers do not overlap.
  std::optional<unsigned> object;

  /// In order of offset. Those of a write leave no gap.
  llvm::SmallVector<Field, 4> fields;

  /// What the fields span, what their guards do, and their steps.
  struct Span {
    int64_t low = 0;
    int64_t high = 0;
    int64_t size() const { return high - low; }
  };
  Span bytes;
  Span guarded;
  Span steps;

  llvm::CallInst* guard() const { return fields.front().guard; }
};

/// Which of the kernel's arguments are known apart from which.
struct Arguments {
  /// For each, whether it is memory of the group, and so overlaps no other.
  llvm::SmallVector<bool> is_threadgroup;
  bool are_distinct = false;

  bool is_in_threadgroup(const llvm::Value& root) const;
  bool is_buffer(const llvm::Value& root) const {
    return llvm::isa<llvm::Argument>(root) && !is_in_threadgroup(root);
  }

  /// Objects that may overlap have one number. None for a root that hides it.
  std::optional<unsigned> number_of(const llvm::Value& root) const;

  mutable llvm::DenseMap<const llvm::Value*, unsigned> numbers{};
};

/// Whether it is a load or a store that goes into a run. Any other is volatile
/// or atomic, and in memory that other cores see.
bool belongs_in_run(const llvm::Instruction& access,
                    const Arguments& arguments);

/// A block's runs, each by the access in whose place it is done.
llvm::DenseMap<const llvm::Instruction*, Run> find_runs(
    llvm::BasicBlock& block, const Shapes& shapes, const Arguments& arguments);

/// The object that a pointer is an offset from, or whatever hides that.
const llvm::Value* root_of(const llvm::Value* pointer);

}  // namespace metalloid::compiler::cpu
