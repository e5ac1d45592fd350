#pragma once

#include "compiler/passes/guards/accesses.h"

/// What guard_private_accesses() tells guard_accesses(). LLVM drops such marks
/// from what it rewrites, which costs a guard and no more.
namespace metalloid::compiler {

/// On an access that is within its object in any launch.
inline llvm::StringRef within_mark(bool is_write) {
  return is_write ? "msl.writes-within" : "msl.reads-within";
}
inline llvm::StringRef within_mark(const MemoryAccess& access) {
  return within_mark(access.is_write);
}

/// On a private variable or a table that may have accesses with no guard yet.
inline constexpr llvm::StringLiteral unguarded_mark = "msl.unguarded";

inline bool is_private(const llvm::Value& origin) {
  const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(&origin);
  return llvm::isa<llvm::AllocaInst>(origin) ||
         (global != nullptr && global->isConstant());
}

}  // namespace metalloid::compiler
