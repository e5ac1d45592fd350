#pragma once

#include <llvm/IR/Module.h>

#include "compiler/entry.h"
#include "compiler/variant.h"

namespace metalloid::compiler::cuda {

/// Turns @msl.kernel into the entry point that pipeline.h describes.
void add_entry_point(llvm::Module& module, const msl::Entry& entry,
                     const msl::Variant& variant);

/// For a variant that `is_distinct`. Once a thread's arrays are in registers,
/// LLVM sees that more buffers are only read than the entry could say.
void mark_unchanging_buffers(llvm::Module& module);

/// Tells LLVM what the variant's group size means for a thread's number.
void bound_thread_numbers(llvm::Module& module, const msl::Variant& variant);

}  // namespace metalloid::compiler::cuda
