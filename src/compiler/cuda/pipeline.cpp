#include "compiler/cuda/pipeline.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Support/CommandLine.h>

#include "compiler/cuda/add_entry_point.h"
#include "compiler/cuda/guard_stores.h"
#include "compiler/cuda/launch_facts.h"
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
          .has_divergent_barriers = has_divergent_barriers(*kernel.module),
          .group_x = variant.group_size[0],
          .group_y = variant.group_size[1],
          .group_z = variant.group_size[2]};
}

bool has_loop(const llvm::Function& function) {
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>>
      back_edges;
  llvm::FindFunctionBackedges(function, back_edges);
  return !back_edges.empty();
}

/// Among neighbouring elements, and then among neighbouring groups.
void share_work(Kernel& kernel, const msl::Job& job, LaunchFacts& launch) {
  llvm::Module& module = *kernel.module;
  const msl::Variant& variant = job.variant;
  const bool cooperates = kernel.entry.traits.cooperates();
  select_array_elements(module);
  // While each element has a load of its own.
  if (kernel.entry.traits.simdgroup_matrices && variant.has_whole_simdgroups &&
      job.architecture >= 80) {
    recognise_matrix_loads(module);
    run_llvm_passes(module, "function(early-cse)");
  }
  merge_accesses(module, launch);
  // Only a loop takes long enough to be worth another variant.
  if (!has_loop(entry_point_of(module)) || variant.export_tag != 0 ||
      (cooperates && variant.edge_axes != 0)) {
    return;
  }
  if (job.architecture >= 80) {
    fuse_groups(module, launch, variant.most_fused);
  }
}

/// For two blocks on a core. Another framework's launch adds none.
uint64_t room_for_stages(const msl::Job& job) {
  const bool is_roomy = job.architecture == 90 || job.architecture == 100;
  const uint64_t kilobytes = is_roomy ? 112 : job.architecture == 80 ? 80 : 48;
  return job.variant.export_tag != 0 ? 0 : kilobytes << 10;
}

void use_tensor_cores(llvm::Module& module, llvm::TargetMachine& machine,
                      const msl::Job& job, LaunchFacts& launch) {
  run_llvm_passes(module, "function(loop-simplify)");
  narrow_matrix_products(module);
  split_matrix_products(module);
  join_matrix_products(module);
  run_llvm_passes(module, "function(instcombine<no-verify-fixpoint>,adce)",
                  &machine);
  launch.notes.added_memory_bytes =
      pipeline_copies(module, room_for_stages(job));
  load_whole_matrices(module);
}

/// Late, so that they see finished loops with all their accesses.
void tune_accesses(llvm::Module& module, const msl::Variant& variant,
                   LaunchFacts& launch, bool has_matrices) {
  drop_idle_syncs(module);
  if (has_matrices) {
    merge_accesses(module, launch);
  }
  const auto [x, y, z] = variant.group_size;
  if (x != 0 && variant.computes_numbering && variant.has_whole_simdgroups) {
    pad_tiles(module, size_t{x} * y * z);
    run_llvm_passes(module, "function(loop-mssa(licm))");
  }
  widen_accesses(module);
  load_windows(module);
  load_ahead(module);
  convert_small_integers(module);
}

/// LLVM would share the last access of one branch with the other's, as where a
/// kernel has a safe path for its edges, and so break up a run of them.
void optimise(llvm::Module& module, llvm::TargetMachine& machine) {
  std::array<llvm::cl::Option*, 2> options = {
      llvm::cl::getRegisteredOptions().lookup("sink-common-insts"),
      llvm::cl::getRegisteredOptions().lookup("hoist-common-insts")};
  for (llvm::cl::Option* option : options) {
    option->addOccurrence(0, option->ArgStr, "false");
  }
  const llvm::scope_exit restore(
      [&] { llvm::for_each(options, std::mem_fn(&llvm::cl::Option::reset)); });
  run_llvm_passes(module, "default<O3>", &machine);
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
  const bool is_plain = job.variant.is_plain;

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
  bound_thread_numbers(module, job.variant);
  form_clusters(module);
  inline_functions(module, "clusters", facts);

  // Trip counts show once loops are rotated.
  run("function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
      "loop(loop-rotate))");
  unroll_array_loops(module);
  optimise(module, *machine);
  if (job.variant.is_distinct) {
    mark_unchanging_buffers(module);
  }

  // Only now are tiles in registers, and the loops over them unrolled.
  LaunchFacts launch(job.variant);
  if (!is_plain) {
    share_work(kernel, job, launch);
    if (has_tensor_cores) {
      use_tensor_cores(module, *machine, job, launch);
    }
  }
  if (has_matrices) {
    inline_functions(module, "matrices", facts);
    run("function(instcombine<no-verify-fixpoint>,simplifycfg,early-cse,"
        "loop-mssa(licm),instcombine<no-verify-fixpoint>),globaldce");
  }

  // These three would hold LLVM's own passes back.
  scalarise_short_vectors(module);
  convert_directly(module, job.architecture >= 80);
  scope_atomics(module);

  if (!is_plain) {
    tune_accesses(module, job.variant, launch, has_matrices);
  }
  // Nothing after it may raise an alignment.
  test_alignment(module);
  // Guards would hide from the passes above which array a store is to.
  guard_stores(module, kernel.entry, job.variant, facts);
  llvm::for_each(calls_of(module, group_shift),
                 std::mem_fn(&llvm::CallInst::eraseFromParent));
  debug::drop_unwanted_lines(module);
  // Only now is it known which stores LLVM will cut up.
  isolate_stored_values(module);
  split_blocks(module, 2000);
  debug::keep_line_directives(module);
  std::string ptx = emit_ptx(module, *machine);
  return job.as_text
             ? ptx
             : msl::wire::encode(msl::CudaCode{std::move(ptx), launch.notes});
}

}  // namespace metalloid::compiler::cuda
