#pragma once

#include <llvm/IR/Module.h>

#include <cstdint>

#include "compiler/cpu_binary.h"
#include "compiler/entry.h"
#include "compiler/variant.h"

namespace llvm {
class TargetMachine;
}  // namespace llvm

/// Each has a file of its own, and pipeline.cpp gives their order.
namespace metalloid::compiler::cpu {

void hoist_guards(llvm::Function& kernel);
void forget_alignment(llvm::Module& module);
void expand_bfloat(llvm::Module& module);

/// Gives the kernel a first parameter, a `__rt::Thread*`, and turns each call
/// of
/// `__msl_x(...)` into one of `__cpu_x(thread, ...)`.
void bind_operations(llvm::Module& module);

/// Gives the kernel a first parameter, which points to its threadgroup
/// variables. Returns the bytes that they need there.
uint64_t place_variables(llvm::Module& module);

/// Defines the function that the host calls.
void add_entry(llvm::Module& module, const msl::Entry& entry,
               const msl::Variant& variant, const msl::CpuHeader& header);

void inline_runtime(llvm::Module& module);
void load_constants(llvm::Module& module);

/// Also chooses how hard the machine works at generating code.
void optimize(llvm::Module& module, llvm::TargetMachine& machine);
void optimize_vectors(llvm::Module& module, llvm::TargetMachine& machine);
void order_by_parts(llvm::Module& module);
void keep_registers(llvm::Module& module, const llvm::TargetMachine& machine);
void define_switch(llvm::Module& module);

/// Replaces the kernel by one with a pointer before its other parameters.
llvm::Argument* prepend_parameter(llvm::Module& module, llvm::StringRef name);

}  // namespace metalloid::compiler::cpu
