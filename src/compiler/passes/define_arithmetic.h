#pragma once

#include <llvm/IR/Module.h>

namespace metalloid::compiler {

/// Gives MSL's result where LLVM has none, so it runs before any optimisation.
///
///     shl i32 %a, %n   ->  shl i32 %a, (%n & 31)
///     udiv %a, %b      ->  udiv %a, (%b == 0 ? 1 : %b)
///     fptosi %x        ->  llvm.fptosi.sat(%x)
void define_arithmetic(llvm::Module& module);

}  // namespace metalloid::compiler
