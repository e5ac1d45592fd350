#pragma once

#include <llvm/IR/Module.h>

#include "prelude/cuda/interface.h"

namespace metalloid::compiler::cuda {

/// Links what the module needs of prelude/cuda/<name>.cpp, as private
/// functions.
void link_functions(llvm::Module& module, llvm::StringRef name);

/// Does the same, and inlines them, with these facts as constants.
void inline_functions(llvm::Module& module, llvm::StringRef name,
                      const __rt::cuda::Facts& facts);

}  // namespace metalloid::compiler::cuda
