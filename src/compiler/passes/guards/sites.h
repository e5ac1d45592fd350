#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/passes/guards/accesses.h"
#include "compiler/passes/kernel.h"
#include "prelude/entry/faults.h"

/// How a guard names its line and its object. See prelude/entry/faults.h.
namespace metalloid::compiler {

/// Leaves lines to the user's own code, so that what the library does happens
/// at the line of its call. Comes before inlining.
void drop_library_lines(llvm::Module& module);

/// Gives the entry the files and the variables that sites can name.
void list_site_names(Kernel& kernel);

/// The nearest line that it has. Empty if it has none.
msl::SourceLine line_of(const llvm::Instruction& instruction);

/// A site's two halves.
uint64_t place_of(const MemoryAccess& access);
uint64_t name_of_object(const llvm::Value& object);

/// The whole site of a call that fails, by default for a pointer that is null.
uint64_t site_of_call(
    llvm::CallInst& call,
    __rt::GuardSite::Object object = __rt::GuardSite::Object::function);

/// The same for a function that is entered too deep in the stack.
uint64_t site_of_recursion(llvm::Function& function);

/// Calls `__msl_fault`.
void report_fault(llvm::IRBuilder<>& builder, llvm::Value* site,
                  llvm::Value* offset, llvm::Value* size);

}  // namespace metalloid::compiler
