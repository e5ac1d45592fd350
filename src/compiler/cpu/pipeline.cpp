#include "compiler/cpu/pipeline.h"

#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/cpu/emit.h"
#include "compiler/cpu/lanes/pipeline.h"
#include "compiler/cpu/passes.h"
#include "compiler/cpu_binary.h"
#include "compiler/passes/analysis/skipped_barriers.h"
#include "compiler/passes/debug/debug.h"
#include "compiler/passes/guards/guards.h"
#include "compiler/passes/pipeline.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {

namespace {

/// Leaves the kernel as it is if there is an obstacle.
msl::CpuHeader try_vectors(Kernel& kernel, const msl::Variant& variant,
                           bool recurses, llvm::TargetMachine& machine) {
  msl::CpuHeader header = {.obstacle = recurses
                                           ? msl::VectorObstacle::recursion
                                           : evident_obstacle(kernel.entry)};
  if (header.obstacle == msl::VectorObstacle::none &&
      (variant.uses_fibers ||
       debug::debugging_of(*kernel.module) == msl::Debugging::full)) {
    header.obstacle = msl::VectorObstacle::variant;
  }
  // A vector runs one arm after the other, so those barriers would not meet.
  if (header.obstacle == msl::VectorObstacle::none &&
      SkippedBarriers(kernel.function()).are_in_both_arms) {
    header.obstacle = msl::VectorObstacle::barriers;
  }
  if (header.obstacle == msl::VectorObstacle::none) {
    std::unique_ptr<llvm::Module> copy = llvm::CloneModule(*kernel.module);
    make_vectors(*copy, kernel.entry, variant, machine, header);
    if (header.width != 0) {
      kernel.module = std::move(copy);
      verify(kernel);
    }
  }
  return header;
}

}  // namespace

std::string generate(Kernel& kernel, const msl::Job& job) {
  const auto machine = machine_for(job.triple, job.processor);
  const bool is_for_debugger =
      debug::debugging_of(*kernel.module) == msl::Debugging::full;
  debug::print_with_dprintf(*kernel.module);

  // A fiber's stack grows by this. Any other thread has one of 8 MiB.
  const uint64_t recursion_bytes =
      msl::needs_fibers(kernel.entry.traits) ? 576 << 10 : 7 << 20;
  const bool recurses = !job.variant.is_unchecked &&
                        guard_recursion(*kernel.module, recursion_bytes);
  guard_private_accesses(kernel, job.variant);
  msl::CpuHeader header = try_vectors(kernel, job.variant, recurses, *machine);
  const bool is_vector = header.width != 0;
  const msl::EntryTraits& traits = kernel.entry.traits;
  header.takes_turns = is_vector ? traits.barriers : needs_fibers(traits);
  header.runs_by_group = runs_by_group(traits);
  llvm::Module& module = *kernel.module;
  if (!is_vector) {
    guard_accesses(kernel.function(), kernel.entry, job.variant);
    if (!msl::needs_fibers(kernel.entry.traits)) {
      hoist_guards(kernel.function());
    }
    lower_guards(module);
    debug::drop_unwanted_lines(module);
    if (is_for_debugger) {
      debug::free_variables(module);
      debug::show_variables(kernel);
    }

    // Before the run-time bitcode joins, whose accesses are aligned.
    forget_alignment(module);
    link_runtime(module, "cpu/math");
  }

  // What is still only declared is an operation.
  bind_operations(module);
  header.variable_bytes = place_variables(module);
  add_entry(module, kernel.entry, job.variant, header);
  retarget(module, *machine, {msl::cpu_entry_symbol});
  keep_registers(module, *machine);
  inline_runtime(module);
  if (is_vector) {
    optimize_vectors(module, *machine);
  } else {
    // LLVM's vectoriser takes the integer operations that this leaves.
    expand_bfloat(module);
    is_for_debugger ? machine->setOptLevel(llvm::CodeGenOptLevel::None)
                    : optimize(module, *machine);
  }
  debug::adopt_lines(module);

  // Until here a switch is an unknown call, which may touch all shared memory.
  define_switch(module);
  if (job.as_text) {
    std::string text;
    llvm::raw_string_ostream(text) << module;
    return text;
  }
  const Library library = emit_library(module, *machine);
  if (!is_vector) {
    check_stack(kernel.entry.name, library.stack_bytes);
  }
  header.stack_bytes = library.stack_bytes + (recurses ? recursion_bytes : 0);
  return std::string(reinterpret_cast<const char*>(&header), sizeof(header)) +
         library.bytes;
}

}  // namespace metalloid::compiler::cpu
