#pragma once

#include "compiler/cpu/vector/lane_builder.h"

namespace metalloid::compiler::cpu {

/// Whether lanes can hold it.
inline bool is_scalar(const Type* type) {
  return type->isIntOrPtrTy() || type->isFloatingPointTy();
}

/// Whether widen() takes it: it works on scalars, and has no side effect.
bool is_lanewise(const Instruction& instruction);

/// Does it for one part, whatever the lanes that do not run may hold. The
/// condition of a select may be a scalar.
Value* widen(LaneBuilder& builder, const Instruction& instruction,
             llvm::ArrayRef<Value*> operands);

/// 1 in place of a divisor on which this division would trap.
Value* safe_divisor(llvm::IRBuilderBase& builder, unsigned opcode,
                    Value* dividend, Value* divisor);

}  // namespace metalloid::compiler::cpu
