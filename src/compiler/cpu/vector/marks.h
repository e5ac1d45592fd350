#pragma once

#include <llvm/IR/Constants.h>
#include <llvm/IR/Instruction.h>
#include <llvm/IR/Metadata.h>

#include <optional>

/// What the vectoriser tells order_by_parts(), as metadata with one number.
namespace metalloid::compiler::cpu {

/// The part that an instruction is for.
inline constexpr llvm::StringLiteral part_mark = "msl.part";

/// Accesses that have different numbers are to different objects. On a local
/// variable it has none, and says that only its own address leads there.
inline constexpr llvm::StringLiteral object_mark = "msl.object";

inline std::optional<unsigned> mark_of(const llvm::Instruction& instruction,
                                       unsigned kind) {
  const llvm::MDNode* node = instruction.getMetadata(kind);
  if (node == nullptr) {
    return std::nullopt;
  }
  return llvm::mdconst::extract<llvm::ConstantInt>(node->getOperand(0))
      ->getZExtValue();
}

}  // namespace metalloid::compiler::cpu
