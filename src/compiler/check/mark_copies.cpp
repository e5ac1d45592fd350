// A struct may be copied while some of it has no value, but LLVM will split the
// copy into a load for each member. So that those can be told from the loads
// that the user wrote, every copy and call gets a place that is marked
// implicit. Whatever is made of it inherits the mark, as does the library's
// inlined code.
//
//   call void @llvm.memcpy(ptr %a, ptr %b, i64 8), !dbg {line: 3}
//   =>
//   call void @llvm.memcpy(ptr %a, ptr %b, i64 8), !dbg {line: 3, implicit}

#include <llvm/IR/DebugInfoMetadata.h>

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

const NamedPass mark_copies_pass("mark-copies", mark_copies);

}  // namespace

void mark_copies(llvm::Module& module) {
  for (llvm::Instruction* instruction : instructions_of(module)) {
    const llvm::DILocation* place = instruction->getDebugLoc();
    if (place != nullptr && (llvm::isa<llvm::CallInst>(instruction) ||
                             instruction->getType()->isAggregateType())) {
      instruction->setDebugLoc(llvm::DILocation::get(
          module.getContext(), place->getLine(), place->getColumn(),
          place->getScope(), place->getInlinedAt(), /*ImplicitCode=*/true));
    }
  }
}

}  // namespace metalloid::compiler::check
