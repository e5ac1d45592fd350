#pragma once

#include <llvm/IR/Module.h>

namespace metalloid::compiler {

/// Clang sets a component by rewriting the whole vector, which would undo what
/// another thread wrote to its neighbour. This touches only the components that
/// the source names. It knows the forms in unoptimised code.
///
///     %old = load <4 x float>, ptr %p
///     %new = insertelement %old, %x, 2    ->   store float %x, ptr %p + 8
///     store %new, ptr %p
void narrow_vector_accesses(llvm::Module& module);

}  // namespace metalloid::compiler
