#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include "compiler/check/hooks.h"

namespace metalloid::compiler::check {

/// The mask of a value's undefined bits, and its __rt::Tag.
struct Shadow {
  llvm::Value* mask;
  llvm::Value* tag;
};

/// The shadows of one function's values, and how operations pass them on.
class Shadows {
 public:
  /// Zeros, unless it has been given another.
  Shadow of(llvm::Value* value) const;
  bool has(llvm::Value* value) const { return shadows_.contains(value); }
  void set(llvm::Value* value, Shadow shadow) { shadows_[value] = shadow; }

  /// Its tag may be that of a local which nothing has looked at.
  void note_unused(llvm::Value* value) { unused_.insert(value); }

  /// The tag of an operand that is looked at here.
  llvm::Value* used_tag(HookBuilder& builder, llvm::Value* operand) const;

  /// Of an operation that touches no memory, and is no phi or collective.
  Shadow derive(HookBuilder& builder, llvm::Instruction& operation) const;

  /// Whether it only moves its operands' bits about, as LLVM does itself when
  /// it splits a variable up.
  static bool only_moves(const llvm::Instruction& operation);

  /// Integers in the same shape.
  static llvm::Type* mask_type(llvm::Type* type);
  static llvm::Value* has_any(HookBuilder& builder, llvm::Value* mask);
  static llvm::Value* either(HookBuilder& builder, llvm::Value* tag,
                             llvm::Value* other);

  /// All of a value of this type is undefined, unless the tag is 0.
  static Shadow whole(HookBuilder& builder, llvm::Type* type, llvm::Value* tag);

  /// The same, on top of what is undefined already.
  static Shadow spoilt(HookBuilder& builder, Shadow shadow, llvm::Value* tag);

 private:
  llvm::Value* moved_mask(HookBuilder& builder,
                          llvm::Instruction& operation) const;
  llvm::Value* integer_mask(HookBuilder& builder,
                            llvm::BinaryOperator& operation) const;
  Shadow chosen(HookBuilder& builder, llvm::SelectInst& choice) const;
  llvm::Value* by_component(HookBuilder& builder, llvm::Type* type,
                            llvm::Value* operand) const;

  llvm::DenseMap<llvm::Value*, Shadow> shadows_;
  llvm::DenseSet<llvm::Value*> unused_;
};

}  // namespace metalloid::compiler::check
