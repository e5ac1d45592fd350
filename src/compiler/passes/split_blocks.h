#pragma once

#include <llvm/IR/Module.h>

namespace metalloid::compiler {

void split_blocks(llvm::Module& module, size_t max_instructions = 250);

}  // namespace metalloid::compiler
