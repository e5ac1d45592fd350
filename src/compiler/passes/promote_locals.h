#pragma once

#include <llvm/IR/Module.h>

namespace metalloid::compiler {

/// Turns local variables into values, in time that grows with the source.
void promote_locals(llvm::Module& module);

}  // namespace metalloid::compiler
