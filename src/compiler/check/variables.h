#pragma once

#include <llvm/IR/Module.h>

#include <string>
#include <vector>

#include "prelude/check/interface.h"

/// The passes list a kernel's variables in the module's metadata, and refer to
/// each by its row. define_variables() makes the table that the host reads.
namespace metalloid::compiler::check {

/// See __rt::Variable.
struct VariableFacts {
  std::string name;
  __rt::Role role = __rt::Role::local;
  uint64_t size = 0;
  uint64_t element_size = 1;

  /// Empty if an element has no padding.
  std::string value_bits;
  uint64_t record_size = 0;
  uint64_t like_before = 0;
  uint64_t like_after = 0;
  uint32_t parameter = 0;
};

/// The attribute that gives the row of each of the kernel's parameters.
inline constexpr llvm::StringLiteral row_attribute = "check-row";

/// Rows count from 1.
__rt::Row add_variable(llvm::Module& module, const VariableFacts& facts);
VariableFacts variable_at(const llvm::Module& module, __rt::Row row);
std::vector<VariableFacts> all_variables(const llvm::Module& module);

}  // namespace metalloid::compiler::check
