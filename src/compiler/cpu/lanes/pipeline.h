#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include "compiler/cpu_binary.h"
#include "compiler/variant.h"

namespace metalloid::compiler::cpu {

/// Makes a neutral kernel, whose private accesses are guarded, one that runs a
/// vector of threads, and notes their number in the header. If it notes an
/// obstacle instead, the module is of no more use.
void make_vectors(llvm::Module& module, const msl::Entry& entry,
                  const msl::Variant& variant, llvm::TargetMachine& machine,
                  msl::CpuHeader& header);

}  // namespace metalloid::compiler::cpu
