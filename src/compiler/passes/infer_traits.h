#pragma once

#include "compiler/passes/kernel.h"

namespace metalloid::compiler {

/// Notes in the entry which parameters the inlined kernel may write or read
/// addresses from. The others become `readonly`.
void infer_parameter_uses(Kernel& kernel);

/// Notes in the entry what the kernel does, and its threadgroup memory.
void infer_traits(Kernel& kernel);

}  // namespace metalloid::compiler
