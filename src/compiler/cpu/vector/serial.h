#pragma once

#include "compiler/cpu/vector/stage.h"

namespace metalloid::compiler::cpu {

/// Does an instruction for one active lane after another: an atomic, a call, or
/// whatever else has no form for vectors.
void write_serially(LaneBuilder& builder, Forms& forms, const Staging& staging,
                    const Arguments& arguments, Instruction& instruction,
                    const Mask& mask);

/// Whether it only puts together a vector or a struct. That is left to the
/// instruction that takes the whole.
inline bool is_insertion(const Value* value) {
  return llvm::isa<llvm::InsertElementInst, llvm::InsertValueInst>(value);
}

inline bool is_extraction(const Value* value) {
  return llvm::isa<llvm::ExtractElementInst, llvm::ExtractValueInst>(value);
}

}  // namespace metalloid::compiler::cpu
