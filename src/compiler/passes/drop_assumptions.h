#pragma once

#include <llvm/IR/Module.h>

namespace metalloid::compiler {

/// Removes what Clang assumes of C++ and MSL does not promise, and all that
/// ties the module to a target or to other modules.
///
///     define @f(ptr noalias dereferenceable(4) %p)  ->  define internal @f(ptr
///     %p) add nsw i32 %a, %b                            ->  add i32 %a, %b
void drop_assumptions(llvm::Module& module);

}  // namespace metalloid::compiler
