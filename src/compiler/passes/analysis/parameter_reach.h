#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/IR/Function.h>

#include <vector>

namespace metalloid::compiler {

/// What a kernel does with the memory that one parameter points to.
struct ParameterReach {
  /// It may store through an address that derives from the parameter.
  bool is_written = false;

  /// It accesses memory at an address that it has read there.
  bool supplies_addresses = false;

  /// It stores through an address that it was given in a buffer, which may
  /// point into any argument.
  bool may_be_written_by_address = false;
};

/// One for each argument of the kernel, by a points-to analysis of its module.
/// Addresses are followed through integers, variables, buffers and the calls
/// that remain. `is_buffer` is false for host-sized threadgroup memory.
std::vector<ParameterReach> find_parameter_reach(
    const llvm::Function& kernel, llvm::ArrayRef<bool> is_buffer);

}  // namespace metalloid::compiler
