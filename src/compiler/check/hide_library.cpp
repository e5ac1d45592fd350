// Takes the lines from the library's functions, so that once one is inlined,
// all that it does happens at the line of its call. A site has callers only
// where it is inlined, so no function may refuse that.
//
//   define float @min(...) noinline "msl-library" !dbg !1
//     fcmp olt float %a, %b, !dbg !2
//   =>
//   define float @min(...) "msl-library"
//     fcmp olt float %a, %b

#include <llvm/IR/DebugInfo.h>

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

const NamedPass hide_library_pass("hide-library", hide_library);

}  // namespace

void hide_library(llvm::Module& module) {
  for (llvm::Function& function : module) {
    function.removeFnAttr(llvm::Attribute::OptimizeNone);
    function.removeFnAttr(llvm::Attribute::NoInline);
    if (is_library(function)) {
      llvm::stripDebugInfo(function);
    }
  }
}

}  // namespace metalloid::compiler::check
