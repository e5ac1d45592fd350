#pragma once

#include "compiler/cpu/vector/forms.h"

namespace metalloid::compiler::cpu {

/// Does a ballot, a shuffle, a reduction or a scan in registers, with the very
/// results of src/backend/cpu/collectives.cpp. False for any other call.
bool write_collective(LaneBuilder& builder, Forms& forms, llvm::CallInst& call,
                      const Mask& mask);

/// What one atomic operation would take to do that of all active lanes. Null
/// unless it is of integers, and in any order gives the same.
Value* combine_lanes(LaneBuilder& builder, llvm::AtomicRMWInst::BinOp operation,
                     const Lanes& lanes, const Mask& mask);

}  // namespace metalloid::compiler::cpu
