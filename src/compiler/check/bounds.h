#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>

#include "prelude/check/interface.h"

namespace metalloid::compiler::check {

/// All that a pointer may come from.
struct Origins {
  bool has_local = false;
  bool has_table = false;
  bool has_const_buffer = false;

  /// A writable buffer, or threadgroup memory.
  bool has_shared = false;

  /// It was in memory, or was made of a number.
  bool has_unknown = false;

  /// It is confined to a part of one of those.
  bool has_part = false;

  /// Its bounds are those of a row that the host has placed.
  bool is_whole_row() const {
    return !has_local && !has_table && !has_unknown && !has_part;
  }
  bool is_own() const {
    return !has_table && !has_const_buffer && !has_shared && !has_unknown;
  }
  bool is_table() const {
    return !has_local && !has_const_buffer && !has_shared && !has_unknown;
  }
};

/// The bytes that a pointer may reach, as values in the kernel.
struct PointerBounds {
  llvm::Value* start;
  llvm::Value* size;
  llvm::Value* row;
};

/// Follows pointers back to where they come from, and adds the code that
/// carries their bounds along.
class BoundsFinder {
 public:
  explicit BoundsFinder(llvm::Module& module) : module_(module) {}

  Origins origins_of(llvm::Value* pointer);
  PointerBounds bounds_of(llvm::Value* pointer);

 private:
  PointerBounds find(llvm::Value* origin);
  PointerBounds of_row(llvm::Instruction* before, llvm::Value* row);
  PointerBounds of_part(llvm::CallInst& mark);
  PointerBounds of_phi(llvm::PHINode& phi);

  llvm::Module& module_;
  llvm::DenseMap<llvm::Value*, Origins> origins_;
  llvm::DenseMap<llvm::Value*, PointerBounds> bounds_;
};

}  // namespace metalloid::compiler::check
