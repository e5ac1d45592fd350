#pragma once

#include <llvm/IR/Module.h>

#include <optional>

#include "compiler/cuda_code.h"
#include "compiler/variant.h"

namespace metalloid::compiler::cuda {

/// On an entry point's argument: its number among the entry's parameters.
inline constexpr llvm::StringLiteral parameter_attribute = "msl.parameter";

/// The function that add_entry_point() has made.
llvm::Function& entry_point_of(llvm::Module& module);

/// What passes may take for granted of a launch's addresses and integers, and
/// what they have. The back end runs the code only where that holds.
class LaunchFacts {
 public:
  explicit LaunchFacts(const msl::Variant& variant) : variant_(variant) {}

  /// Whether it is a buffer's address, or a load of a host integer, that the
  /// variant allows a supposition about.
  bool may_suppose(const llvm::Value* value) const {
    return supposition_about(value).has_value();
  }

  /// Notes that these bits of such a value are 0.
  void note(const llvm::Value* value, uint64_t zero_bits);

  /// Notes that of the lowest `zeros`, and shows it in the IR.
  void suppose_round(llvm::Value* value, unsigned zeros);

  msl::CodeNotes notes;

 private:
  std::optional<msl::Supposition> supposition_about(
      const llvm::Value* value) const;

  msl::Variant variant_;
};

}  // namespace metalloid::compiler::cuda
