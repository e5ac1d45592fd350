#include "compiler/passes/pipeline.h"

#include <llvm/IR/Verifier.h>

#include "compiler/passes/compute_active_lanes.h"
#include "compiler/passes/debug/debug.h"
#include "compiler/passes/define_arithmetic.h"
#include "compiler/passes/drop_assumptions.h"
#include "compiler/passes/drop_unread_locals.h"
#include "compiler/passes/fold_uniform_votes.h"
#include "compiler/passes/guards/guards.h"
#include "compiler/passes/guards/sites.h"
#include "compiler/passes/infer_traits.h"
#include "compiler/passes/inline_calls.h"
#include "compiler/passes/localise_globals.h"
#include "compiler/passes/lockstep/keep_lanes_in_step.h"
#include "compiler/passes/narrow_vector_accesses.h"
#include "compiler/passes/spins/mark_spins.h"
#include "compiler/passes/toolbox.h"
#include "metalloid/error.h"

namespace metalloid::compiler {
namespace {

/// From the code as Clang emitted it to one function, with its active lanes.
void lower(Kernel& kernel, bool keeps_accesses) {
  llvm::Module& module = *kernel.module;
  compute_active_lanes(module);
  inline_calls(module);
  localise_globals(module);
  report_constant_overruns(module);
  // Code that a constant switches off plays no part in the traits. Blocks and
  // loops are not merged, since uniformity depends on their shape.
  run_llvm_passes(module,
                  keeps_accesses
                      ? "function(sroa,sccp)"
                      : "function(sroa,sccp,instsimplify,dce),globaldce");
  if (!keeps_accesses) {
    drop_unread_locals(module);
  }
  debug::format_messages(module);
  infer_parameter_uses(kernel);
  fold_uniform_votes(module);
  if (!keeps_accesses) {
    mark_spins(module);
  }
}

}  // namespace

void verify(const Kernel& kernel) {
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(*kernel.module, &stream)) {
    throw CompileError("[compile] The compiler made faulty code of '" +
                       kernel.entry.name + "'. Please report this.\n" +
                       faults.substr(0, 2000));
  }
}

void make_neutral(Kernel& kernel, bool keeps_accesses) {
  llvm::Module& module = *kernel.module;
  // These need the code as Clang emitted it. LLVM may exploit whatever is
  // undefined, and inlining merges the blocks that show a loop's extent.
  verify(kernel);
  drop_library_lines(module);
  drop_assumptions(module);
  narrow_vector_accesses(module);
  define_arithmetic(module);
  call_constructors(module);
  // The checker is to find the races that lanes in step would hide.
  if (keeps_accesses) {
    lower(kernel, true);
  } else {
    keep_lanes_in_step(kernel, [](Kernel& each) { lower(each, false); });
  }
  infer_traits(kernel);
  if (!keeps_accesses) {
    infer_footprint(kernel);
    list_site_names(kernel);
  }
  verify(kernel);
}

}  // namespace metalloid::compiler
