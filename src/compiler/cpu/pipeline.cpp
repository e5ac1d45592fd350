#include "compiler/cpu/pipeline.h"

#include <llvm/IR/DebugInfo.h>

#include "compiler/cpu/emit.h"
#include "compiler/cpu/passes.h"
#include "compiler/cpu_binary.h"
#include "compiler/passes/guards/guards.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {

std::string generate(Kernel& kernel, const msl::Job& job) {
  llvm::Module& module = *kernel.module;
  const auto machine = machine_for(job.triple);
  msl::CpuHeader header;

  // A fiber's stack grows by this. Any other thread has one of 8 MiB.
  const bool has_fibers =
      msl::needs_fibers(kernel.entry.traits) || job.variant.uses_fibers;
  const uint64_t recursion_bytes = has_fibers ? 576 << 10 : 7 << 20;
  if (!job.variant.is_unchecked && guard_recursion(module, recursion_bytes)) {
    header.stack_bytes = recursion_bytes;
  }
  guard_private_accesses(kernel, job.variant);
  guard_accesses(kernel.function(), kernel.entry, job.variant);
  lower_guards(module);
  llvm::StripDebugInfo(module);

  // Before the run-time bitcode joins, whose accesses are aligned.
  forget_alignment(module);

  // What is still only declared after this is an operation.
  link_runtime(module, "cpu/math");
  bind_operations(module);
  header.variable_bytes = place_variables(module);
  add_entry(module, kernel.entry, job.variant);
  retarget(module, *machine, {msl::cpu_entry_symbol});
  inline_runtime(module);

  // The vectoriser takes the integer operations that this leaves.
  expand_bfloat(module);
  optimize(module, *machine);

  // Until here a switch is an unknown call, which may touch all shared memory.
  define_switch(module);
  if (job.as_text) {
    std::string text;
    llvm::raw_string_ostream(text) << module;
    return text;
  }
  const Library library = emit_library(module, *machine);
  check_stack(kernel.entry.name, library.stack_bytes);
  header.stack_bytes += library.stack_bytes;
  return std::string(reinterpret_cast<const char*>(&header), sizeof(header)) +
         library.bytes;
}

}  // namespace metalloid::compiler::cpu
