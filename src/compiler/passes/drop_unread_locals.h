#pragma once

#include <llvm/IR/Module.h>

namespace metalloid::compiler {

/// Removes the variables that are only written, with their stores.
void drop_unread_locals(llvm::Module& module);

}  // namespace metalloid::compiler
