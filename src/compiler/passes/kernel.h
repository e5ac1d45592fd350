#pragma once

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <memory>
#include <string>

#include "compiler/entry.h"

namespace metalloid::compiler {

/// The one function of a neutral module that is called from outside.
inline constexpr llvm::StringLiteral kernel_symbol = "msl.kernel";

/// Where the variables of a threadgroup are. All other pointers are flat.
inline constexpr unsigned threadgroup_space = 3;

/// The attribute that the standard library's functions have.
inline constexpr llvm::StringLiteral library_attribute = "msl-library";

/// The metadata `!{name, i64 element size, i1 may have padding}` that each
/// threadgroup variable has.
inline constexpr llvm::StringLiteral variable_metadata = "msl.variable";

/// One kernel in IR.
///
/// Its `void @msl.kernel(ptr, ...)` takes an address for each parameter of the
/// entry that is no built-in. Beyond LLVM's intrinsics it calls the functions
/// of prelude/operations.h, and the math functions of the target.
///
/// Once it is neutral, that function alone calls operations and names
/// threadgroup variables. Others remain if they recurse or are `noinline`.
struct Kernel {
  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::Module> module;
  msl::Entry entry;

  llvm::Function& function() const {
    return *module->getFunction(kernel_symbol);
  }
};

std::string bitcode_of(const Kernel& kernel);
Kernel read_kernel(msl::Entry entry, const std::string& bitcode);

}  // namespace metalloid::compiler
