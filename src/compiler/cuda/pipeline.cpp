#include "compiler/cuda/pipeline.h"

#include <llvm/IR/DebugInfo.h>

#include "compiler/cuda/add_entry_point.h"
#include "compiler/cuda/guard_stores.h"
#include "compiler/cuda/machine.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/progress/report_stalls.h"
#include "compiler/cuda/runtime.h"
#include "compiler/passes/analysis/skipped_barriers.h"
#include "compiler/passes/debug/debug.h"
#include "compiler/passes/fold_uniform_votes.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/split_blocks.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

bool has_divergent_barriers(llvm::Module& module) {
  const auto live = calls_of(module, operation::live_lanes);
  // Only in a kernel with SIMD operations does a barrier know its lanes.
  if (!has_simd_operations(module)) {
    return SkippedBarriers(*module.getFunction(kernel_symbol)).exist;
  }
  return !calls_of(module, operation::rejoin).empty() ||
         llvm::any_of(calls_of(module, operation::barrier),
                      [&](const llvm::CallInst* barrier) {
                        return !llvm::is_contained(live,
                                                   barrier->getArgOperand(0));
                      });
}

__rt::cuda::Facts facts_of(Kernel& kernel, const msl::Job& job) {
  const msl::Variant& variant = job.variant;
  return {.architecture = static_cast<uint32_t>(job.architecture),
          .edge_axes = variant.edge_axes,
          .is_sliced = variant.is_sliced,
          .is_wide = variant.is_wide,
          .computes_numbering = variant.computes_numbering,
          .has_matrix_lanes = kernel.entry.traits.simdgroup_matrices &&
                              variant.has_whole_simdgroups,
          .has_divergent_barriers = has_divergent_barriers(*kernel.module)};
}

}  // namespace

std::string generate(Kernel& kernel, const msl::Job& job) {
  llvm::Module& module = *kernel.module;
  const std::unique_ptr<llvm::TargetMachine> machine = machine_for(job);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  const auto run = [&](llvm::StringRef passes) {
    run_llvm_passes(module, passes, machine.get());
  };
  const bool has_matrices = kernel.entry.traits.simdgroup_matrices;
  const bool has_tensor_cores = has_matrices &&
                                job.variant.has_whole_simdgroups &&
                                job.architecture >= 80;

  debug::print_with_vprintf(module);
  if (debug::debugging_of(module) == msl::Debugging::full) {
    debug::free_variables(module);
    llvm::stripNonLineTableDebugInfo(module);
  }

  // First, while addresses still name their structs.
  align_member_casts(module);
  if (!job.variant.is_unchecked) {
    report_stalls(module, has_tensor_cores);
  }
  if (has_tensor_cores) {
    describe_matrix_operations(module);
    remove_unused_votes(kernel.function());
  }
  // What lies in a thread's array seems to differ between lanes, until its
  // loops are unrolled. That keeps the shape of the others, so uniformity still
  // holds.
  if (!calls_of(module, operation::agree).empty()) {
    unroll_array_loops(module);
    run("function(loop(loop-unroll-full),sccp,sroa,instsimplify)");
    fold_uniform_votes(module);
  }
  const __rt::cuda::Facts facts = facts_of(kernel, job);
  choose_votes(module);

  // The operations ask for the live lanes, which the entry point gives.
  inline_functions(module, "operations", facts);
  inline_functions(module, "stalls", facts);
  link_functions(module, "math");
  prepare_globals(module);
  add_entry_point(module, kernel.entry, job.variant);
  inline_functions(module, "entry", facts);
  form_clusters(module);
  inline_functions(module, "clusters", facts);

  // Trip counts show once loops are rotated.
  run("function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
      "loop(loop-rotate))");
  unroll_array_loops(module);
  run("default<O3>");
  if (job.variant.is_distinct) {
    mark_unchanging_buffers(module);
  }

  // Only now are tiles in registers, and the loops over them unrolled.
  if (has_tensor_cores) {
    recognise_matrix_loads(module);
    run("function(early-cse)");
    narrow_matrix_products(module);
    join_matrix_products(module);
    run("function(instcombine<no-verify-fixpoint>,adce)");
    load_whole_matrices(module);
  }
  if (has_matrices) {
    inline_functions(module, "matrices", facts);
    run("function(instcombine<no-verify-fixpoint>,simplifycfg,early-cse,"
        "loop-mssa(licm),instcombine<no-verify-fixpoint>),globaldce");
  }

  // These three would hold LLVM's own passes back.
  scalarise_short_vectors(module);
  convert_directly(module);
  scope_atomics(module);

  // Late, so that it doubles loops that are finished, with all their accesses.
  widen_accesses(module);
  // Guards would hide from the passes above which array a store is to.
  guard_stores(module, kernel.entry, job.variant, facts);
  debug::drop_unwanted_lines(module);
  // Only now is it known which stores LLVM will cut up.
  isolate_stored_values(module);
  split_blocks(module, 2000);
  debug::keep_line_directives(module);
  return emit_ptx(module, *machine);
}

}  // namespace metalloid::compiler::cuda
