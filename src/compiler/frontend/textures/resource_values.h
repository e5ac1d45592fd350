#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/passes/kernel.h"
#include "compiler/source.h"

namespace metalloid::compiler {

/// The formats and sampler settings that a kernel is compiled for.
class ResourceStates {
 public:
  /// Takes msl::resource_states out of the constants, if it is there.
  explicit ResourceStates(Constants& constants);

  /// Gives each texture's buffer the size of its texels.
  void size_texels(msl::Entry& entry) const;

  /// Builds the texture or sampler at this position in a local of the kernel
  /// that `builder` is in, and gives its address.
  llvm::Value* build(llvm::IRBuilder<>& builder, const msl::Entry& entry,
                     size_t position) const;

 private:
  uint32_t state_of(const msl::Entry& entry, size_t position) const;

  Numbers given_;
};

/// Throws if a neutral kernel has atomics on a format that has none.
void check_texture_atomics(const Kernel& kernel);

}  // namespace metalloid::compiler
