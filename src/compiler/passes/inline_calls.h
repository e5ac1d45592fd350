#pragma once

#include <llvm/IR/Module.h>

namespace metalloid::compiler {

/// Inlines every call but those that recurse, and those of a `noinline`
/// function that could run outside the kernel. Then it promotes locals.
void inline_calls(llvm::Module& module);

}  // namespace metalloid::compiler
