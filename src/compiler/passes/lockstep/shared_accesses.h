#pragma once

#include <vector>

#include "compiler/entry.h"
#include "compiler/passes/lockstep/private_fields.h"

namespace metalloid::compiler {

/// A read or a write that may be of threadgroup memory. A copy is one of each.
struct SharedAccess {
  llvm::Instruction* instruction;
  llvm::Value* address;

  /// 0 if it is not known.
  uint64_t size_bytes;
  bool is_write;

  /// The variables and parameters that it may be in. Empty for any.
  llvm::SmallVector<const llvm::Value*, 2> objects;

  bool may_share_object(const SharedAccess& other) const;
};

/// Those of a kernel, in the order of its blocks. Operations on matrices are
/// left out, since they order the lanes themselves.
std::vector<SharedAccess> find_shared_accesses(llvm::Function& kernel,
                                               const msl::Entry& entry,
                                               PrivateFields& fields);

}  // namespace metalloid::compiler
