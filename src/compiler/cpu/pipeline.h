#pragma once

#include <string>

#include "compiler/job.h"
#include "compiler/passes/kernel.h"

namespace metalloid::compiler::cpu {

/// A neutral kernel as a binary (compiler/cpu_binary.h), or as optimised IR.
std::string generate(Kernel& kernel, const msl::Job& job);

}  // namespace metalloid::compiler::cpu
