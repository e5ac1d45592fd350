#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/passes/guards/accesses.h"
#include "compiler/passes/kernel.h"
#include "compiler/variant.h"

/// Guards keep each access within the object that its pointer came from. One
/// that fails drops a store, gives a load zeros, and reports a fault.
namespace metalloid::compiler {

namespace operation {
/// ptr (ptr address, ptr start, i64 size, i64 bytes, i64 site). One access uses
/// the result, and may happen only if its bytes are within the bounds.
inline constexpr llvm::StringLiteral guard = "__msl_guard";

/// void (i64 site, i64 offset, i64 size). Only the kernel itself calls it.
inline constexpr llvm::StringLiteral fault = "__msl_fault";

/// i64 (i32 parameter): the fields of that parameter's __rt::Bounds.
inline constexpr llvm::StringLiteral array_lead = "__msl_array_lead";
inline constexpr llvm::StringLiteral array_size = "__msl_array_size";
}  // namespace operation

/// The operands of a guard, after its address.
struct Guard {
  llvm::Value* start;
  llvm::Value* size;
  llvm::Value* bytes;
  llvm::Value* site;
};

/// These two are steps of make_neutral().
void report_constant_overruns(llvm::Module& module);
void infer_footprint(Kernel& kernel);

/// Before the others. Calls may take `room_bytes` of stack below the kernel's
/// frame, and one frame more. False if the module has no recursion.
bool guard_recursion(llvm::Module& module, uint64_t room_bytes);

/// For a neutral module, before anything changes the shape of its loops.
void guard_private_accesses(Kernel& kernel, const msl::Variant& variant);

struct GuardOptions {
  /// The kernel's argument that is the entry's first bound parameter.
  unsigned first_argument = 0;

  /// Guards only the writes to buffers, and the reads of the same addresses.
  bool spares_reads = false;
};

/// Leaves guards only in the kernel itself, and none on private memory.
void guard_accesses(llvm::Function& kernel, const msl::Entry& entry,
                    const msl::Variant& variant,
                    const GuardOptions& options = {});

/// Takes the access's guard away, and gives its operands.
Guard remove_guard(const MemoryAccess& access);
bool is_guarded(const MemoryAccess& access);

/// Whether the bytes at this offset from the guard's start are within it.
llvm::Value* is_within(llvm::IRBuilder<>& builder, const Guard& guard,
                       llvm::Value* offset);

void branch_around(const MemoryAccess& access, const Guard& guard);
void link_guard_runtime(llvm::Module& module);
void lower_guards(llvm::Module& module);

}  // namespace metalloid::compiler
