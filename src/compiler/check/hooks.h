#pragma once

#include <llvm/IR/IRBuilder.h>

#include <vector>

#include "prelude/check/interface.h"

/// What the checker's passes share.
namespace metalloid::compiler::check {

/// Starts the name of every function and table that they add.
inline constexpr llvm::StringLiteral hook_prefix = "__check_";

/// Calls functions of prelude/check/runtime.cpp, at the line of an instruction.
class HookBuilder : public llvm::IRBuilder<> {
 public:
  explicit HookBuilder(llvm::Instruction* before) : IRBuilder(before) {}

  /// Goes on after the instruction, at the same line.
  void move_after(llvm::Instruction& instruction);

  /// `name` lacks the prefix. With no `result` it gives nothing.
  llvm::CallInst* hook(llvm::StringRef name,
                       llvm::ArrayRef<llvm::Value*> arguments = {},
                       llvm::Type* result = nullptr);

  /// A call that number_sites() replaces by the number of this place.
  llvm::Value* site() { return hook("site", {}, getInt32Ty()); }

  /// Raises the event if `holds`. An operand that is null is 0, and the others
  /// are extended with zeros.
  void report(llvm::Value* holds, __rt::Event event, llvm::Value* a = nullptr,
              llvm::Value* b = nullptr, char sign = 0);

  llvm::Value* wide(llvm::Value* value) {
    return CreateZExtOrTrunc(value, getInt64Ty());
  }

  /// Of a vector. A scalar is its own only component.
  llvm::Value* component(llvm::Value* value, unsigned index);
};

unsigned components_in(const llvm::Value& value);
bool is_library(const llvm::Function& function);

/// Whether it is a call of a signed_mark.
bool is_signed_mark(const llvm::Value& value);

/// Of a sum, a difference or a product, until check_arithmetic() has run.
bool is_signed(const llvm::Instruction& operation);

/// A copy, so that a pass can add more.
std::vector<llvm::Instruction*> instructions_of(llvm::Module& module);

llvm::Constant* string_constant(llvm::Module& module, llvm::StringRef text);

/// An __rt::Variable with no address yet.
llvm::Constant* variable_row(llvm::Module& module, llvm::StringRef name,
                             uint64_t size, uint64_t element_size,
                             __rt::Form form);

/// Defines an __rt::Table of this name, and gives its rows.
llvm::GlobalVariable* define_table(llvm::Module& module, llvm::StringRef name,
                                   llvm::ArrayRef<llvm::Constant*> rows);

}  // namespace metalloid::compiler::check
