#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>

#include <optional>
#include <vector>

namespace metalloid::compiler {

/// One pointer that an instruction reads or writes through.
struct MemoryAccess {
  llvm::Use* pointer;

  /// An atomic load counts too.
  bool is_write;

  llvm::Instruction& instruction() const {
    return *llvm::cast<llvm::Instruction>(pointer->getUser());
  }

  /// Of a simdgroup matrix's load or store; null for anything else.
  llvm::Value* matrix_pitch() const;
  uint64_t matrix_element_bytes() const;

  /// How many bytes it spans, where that is a constant.
  std::optional<uint64_t> fixed_bytes() const;
  llvm::Value* bytes(llvm::IRBuilder<>& builder) const;
};

llvm::SmallVector<MemoryAccess, 2> accesses_of(llvm::Instruction& instruction);
std::vector<MemoryAccess> accesses_in(llvm::Function& function);

/// The pointer that this one is an offset from, short of a phi or a select.
llvm::Value* base_of(llvm::Value* pointer);

/// The values that a pointer may be made from, through phis and selects too:
/// arguments, variables, and whatever hides the rest, such as a load.
using Origins = llvm::SmallSetVector<llvm::Value*, 2>;
Origins origins_of(llvm::Value* pointer);

/// Of a variable, or of a struct that is passed by value.
std::optional<uint64_t> size_of_object(const llvm::Value& origin,
                                       const llvm::DataLayout& layout);

/// Whether its address goes where origins_of() cannot trace it back.
bool is_lost(llvm::Value& object);

/// Whether an address at some offset from it does.
bool is_lost_at_offset(llvm::Value& object);

}  // namespace metalloid::compiler
