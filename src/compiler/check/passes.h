#pragma once

#include <llvm/IR/Module.h>

/// Each has a file of its own, and pipeline.cpp gives their order.
namespace metalloid::compiler::check {

void mark_wraps(llvm::Module& module);
void check_arithmetic(llvm::Module& module);
void check_indices(llvm::Module& module);
void narrow_swizzles(llvm::Module& module);
void declare_locals(llvm::Module& module);
void hide_library(llvm::Module& module);

void fold_copies(llvm::Module& module);
void drop_safe_parts(llvm::Module& module);
void pass_through_memory(llvm::Module& module);
void describe_atomics(llvm::Module& module);
void follow_wraps(llvm::Module& module);
void move_variables(llvm::Module& module);
void check_accesses(llvm::Module& module);
void follow_undefined(llvm::Module& module);
void note_loops(llvm::Module& module);
void follow_threads(llvm::Module& module);
void place_locals(llvm::Module& module);
void define_variables(llvm::Module& module);
void number_sites(llvm::Module& module);

}  // namespace metalloid::compiler::check
