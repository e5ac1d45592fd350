#pragma once

#include <llvm/IR/Module.h>

#include "compiler/entry.h"
#include "compiler/variant.h"
#include "prelude/cuda/interface.h"

namespace metalloid::compiler::cuda {

/// For a module with its entry point. It also binds every `__msl_fault`.
void guard_stores(llvm::Module& module, const msl::Entry& entry,
                  const msl::Variant& variant, const __rt::cuda::Facts& facts);

}  // namespace metalloid::compiler::cuda
