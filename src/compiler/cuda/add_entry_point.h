#pragma once

#include <llvm/IR/Module.h>

#include "compiler/entry.h"
#include "compiler/variant.h"

namespace metalloid::compiler::cuda {

/// Turns @msl.kernel into the entry point that pipeline.h describes.
void add_entry_point(llvm::Module& module, const msl::Entry& entry,
                     const msl::Variant& variant);

}  // namespace metalloid::compiler::cuda
