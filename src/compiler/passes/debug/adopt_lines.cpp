// A target's entry point is a new function, into which the kernel is inlined.
// Its lines reach the binary only if it takes over the kernel's description.
//
//   define void @kernel_fill()
//     store float 1.0, ptr %y, !dbg {line: 3, inlinedAt: {scope: !1}}
//   =>
//   define void @kernel_fill() !dbg !1

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/passes/debug/debug.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::debug {
namespace {

llvm::DISubprogram* outermost_of(const llvm::DebugLoc& place) {
  return place ? place->getInlinedAtScope()->getSubprogram() : nullptr;
}

/// The kernel may have been copied into several functions.
void adopt(llvm::Function& function,
           llvm::SmallPtrSetImpl<llvm::DISubprogram*>& taken) {
  llvm::DISubprogram* found = nullptr;
  for (const llvm::Instruction& each : llvm::instructions(function)) {
    found = found != nullptr ? found : outermost_of(each.getDebugLoc());
  }
  if (found == nullptr) {
    return;
  }
  llvm::DISubprogram* own =
      taken.insert(found).second
          ? found
          : llvm::MDNode::replaceWithDistinct(found->clone());
  function.setSubprogram(own);
  llvm::DenseMap<const llvm::MDNode*, llvm::MDNode*> moved;
  for (llvm::Instruction& each : llvm::instructions(function)) {
    each.setMetadata(llvm::LLVMContext::MD_loop, nullptr);
    if (outermost_of(each.getDebugLoc()) != found) {
      // Code with no line would count for the last one before it.
      each.setDebugLoc(llvm::DILocation::get(function.getContext(), 0, 0, own));
    } else if (own != found) {
      each.dropDbgRecords();
      each.setDebugLoc(llvm::DebugLoc::replaceInlinedAtSubprogram(
          each.getDebugLoc(), *own, function.getContext(), moved));
    }
  }
}

const NamedPass adopt_lines_pass("adopt-lines", adopt_lines);

}  // namespace

void adopt_lines(llvm::Module& module) {
  llvm::SmallPtrSet<llvm::DISubprogram*, 4> taken;
  for (const llvm::Function& function : module) {
    taken.insert(function.getSubprogram());
  }
  for (llvm::Function& function : module) {
    if (function.getSubprogram() == nullptr) {
      adopt(function, taken);
    }
  }
}

/// With any more than that, the assembler would not optimise.
void keep_line_directives(llvm::Module& module) {
  adopt_lines(module);
  llvm::DebugInfoFinder finder;
  finder.processModule(module);
  if (finder.compile_unit_count() == 0) {
    return;
  }
  llvm::DIFile* file = (*finder.compile_units().begin())->getFile();
  module.getNamedMetadata("llvm.dbg.cu")->clearOperands();
  llvm::DIBuilder builder(module);
  llvm::DICompileUnit* unit = builder.createCompileUnit(
      llvm::DISourceLanguageName(llvm::dwarf::DW_LANG_C_plus_plus), file, "",
      true, "", 0, "", llvm::DICompileUnit::DebugDirectivesOnly);
  for (llvm::DISubprogram* function : finder.subprograms()) {
    if (function->isDefinition()) {
      function->replaceUnit(unit);
    }
  }
  builder.finalize();
}

}  // namespace metalloid::compiler::debug
