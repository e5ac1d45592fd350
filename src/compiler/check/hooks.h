#pragma once

#include <llvm/IR/IRBuilder.h>

#include <optional>
#include <vector>

#include "prelude/check/interface.h"

/// What the checker's passes share.
namespace metalloid::compiler::check {

/// Starts the name of every function and table that they add.
inline constexpr llvm::StringLiteral hook_prefix = "__check_";

/// Numbers on instructions. The first is on those that may wrap, the second
/// has the __rt::AtomicFlags, and the third is on accesses that can only be to
/// a thread's own memory.
inline constexpr llvm::StringLiteral wraps_metadata = "check.wraps";
inline constexpr llvm::StringLiteral atomic_metadata = "check.atomic";
inline constexpr llvm::StringLiteral own_metadata = "check.own";

void set_number(llvm::Instruction& instruction, llvm::StringRef kind,
                uint32_t number);
std::optional<uint32_t> number_of(const llvm::Instruction& instruction,
                                  llvm::StringRef kind);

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

  /// The same shuffle of other vectors, with zeros where it gives nothing.
  llvm::Value* shuffle_like(const llvm::ShuffleVectorInst& shuffle,
                            llvm::Value* a, llvm::Value* b);
};

unsigned components_in(const llvm::Value& value);
uint64_t size_of_local(const llvm::AllocaInst& local);
bool is_library(const llvm::Function& function);

/// Whether it calls a function whose name starts so.
bool is_call_of(const llvm::Value& value, llvm::StringRef prefix);

/// Replaces each such call by its first operand.
void remove_marks(llvm::Module& module, llvm::StringRef prefix);

/// Whether it is seen by other threads, or by this one in memory. Hooks and
/// the votes on active lanes are not.
bool has_effect(const llvm::Instruction& instruction);

/// Of a sum, a difference or a product, until check_arithmetic() has run.
bool is_signed(const llvm::Instruction& operation);

/// A copy, so that a pass can add more.
std::vector<llvm::Instruction*> instructions_of(llvm::Module& module);
std::vector<llvm::Function*> definitions_of(llvm::Module& module);

llvm::Constant* string_constant(llvm::Module& module, llvm::StringRef text);

/// Defines an __rt::Table of this name, and gives its rows.
llvm::GlobalVariable* define_table(llvm::Module& module, llvm::StringRef name,
                                   llvm::ArrayRef<llvm::Constant*> rows);

}  // namespace metalloid::compiler::check
