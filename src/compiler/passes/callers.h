#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/Module.h>

namespace metalloid::compiler {

using FunctionSet = llvm::DenseSet<const llvm::Function*>;

/// The functions that use any of these, or may call one that does.
FunctionSet transitive_users(llvm::Module& module,
                             llvm::ArrayRef<llvm::GlobalValue*> used);

/// Whether the instruction may call one of the functions.
bool may_call(const llvm::Instruction& instruction,
              const FunctionSet& functions);

}  // namespace metalloid::compiler
