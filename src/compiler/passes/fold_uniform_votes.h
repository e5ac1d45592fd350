#pragma once

#include <llvm/IR/Module.h>

namespace metalloid::compiler {

/// Removes the votes on which all lanes of a SIMD group agree, and what then
/// has no purpose. A parameter that is `readonly` holds the same for all lanes.
///
///     %m = __msl_agree(%lanes, %same_in_all)  ->  %lanes
void fold_uniform_votes(llvm::Module& module);

/// Removes each `__msl_agree` whose result no other operation needs.
void remove_unused_votes(llvm::Function& function);

}  // namespace metalloid::compiler
