#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <memory>
#include <string>

#include "compiler/job.h"

namespace metalloid::compiler::cuda {

/// For the newest architecture that the job's GPU can run and its driver read.
std::unique_ptr<llvm::TargetMachine> machine_for(const msl::Job& job);

std::string emit_ptx(llvm::Module& module, llvm::TargetMachine& machine);

}  // namespace metalloid::compiler::cuda
