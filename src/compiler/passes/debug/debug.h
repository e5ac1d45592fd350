#pragma once

#include <llvm/IR/Module.h>

#include "compiler/passes/kernel.h"
#include "compiler/source.h"

/// Printing, and what debuggers and profilers need. Each function has a file.
namespace metalloid::compiler::debug {

/// In a neutral module, `void __msl_print(i32 descriptor, ptr format, ...)` is
/// C's dprintf, with 8 bytes for each value.
inline constexpr llvm::StringLiteral print_operation = "__msl_print";

/// On Clang's code, erases each `os_log` below this level. A checked kernel
/// prints nothing at all, since the launch itself will.
void drop_messages(llvm::Module& module, msl::LogLevel least,
                   bool drops_printf);

/// Once formats are constants. A bad one is a CompileError.
void format_messages(llvm::Module& module);
void print_with_dprintf(llvm::Module& module);
void print_with_vprintf(llvm::Module& module);

/// The module remembers it, for the targets.
void set_debugging(llvm::Module& module, msl::Debugging debugging);
msl::Debugging debugging_of(const llvm::Module& module);

/// Once the guards have theirs: drops all lines, unless it is for debugging.
void drop_unwanted_lines(llvm::Module& module);

/// On Clang's code: keeps the user's locals from going into registers.
void keep_variables(llvm::Module& module);

/// On a neutral module: lets them go again.
void free_variables(llvm::Module& module);

/// On a neutral module for the CPU: gives the other variables a place in memory
/// too, and adds ones that say which thread runs.
void show_variables(Kernel& kernel);

/// A target calls one of these just before it emits code. Without lines they do
/// nothing.
void adopt_lines(llvm::Module& module);
void keep_line_directives(llvm::Module& module);

}  // namespace metalloid::compiler::debug
