#pragma once

#include <llvm/IR/Module.h>

namespace metalloid::compiler {

/// A thread has no writable memory at program scope. So a constant whose value
/// did not fold is worked out by each thread, in a local.
///
///     @k = global float 0, set by a constructor  ->  %k = alloca; call
///     @constructor
void call_constructors(llvm::Module& module);

/// Once all is inlined. Throws CompileError if a function that remains needs
/// what only the kernel has.
void localise_globals(llvm::Module& module);

}  // namespace metalloid::compiler
