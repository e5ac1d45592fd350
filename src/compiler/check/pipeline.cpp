#include "compiler/check/pipeline.h"

#include "compiler/check/mark_source.h"
#include "compiler/check/passes.h"
#include "compiler/cpu/emit.h"
#include "compiler/cpu/passes.h"
#include "compiler/cpu_binary.h"
#include "compiler/frontend/frontend.h"
#include "compiler/passes/pipeline.h"
#include "compiler/passes/toolbox.h"
#include "prelude/check/interface.h"

namespace metalloid::compiler::check {
namespace {

// No two variables share their place, so this is more than a launch allows.
constexpr uint64_t max_stack_bytes = uint64_t{8} << 20;

void instrument(Kernel& kernel) {
  llvm::Module& module = *kernel.module;

  // These see the user's arithmetic, before it has MSL's results and before it
  // is mixed with the library's. They add calls but no branches, so the active
  // lanes stay as they are. The second takes away the signs that the first
  // reads.
  follow_wraps(module);
  check_arithmetic(module);
  check_indices(module);
  narrow_swizzles(module);
  declare_locals(module);
  mark_copies(module);
  hide_library(module);

  make_neutral(kernel, /*keeps_accesses=*/true);

  // Now that all is inlined, most pointers show where they come from.
  move_variables(module);
  check_accesses(module);
  note_loops(module);
  follow_threads(module);
  number_sites(module);
}

}  // namespace

std::string generate(const msl::SourceInput& input, const std::string& name,
                     const Constants& constants, const msl::Job& job) {
  Kernel kernel = emit_kernel(input, name, constants,
                              {.is_for_checker = true, .prepare = mark_source});
  instrument(kernel);

  // From here on it is a CPU kernel with barriers, whether or not it has any.
  llvm::Module& module = *kernel.module;
  const auto machine = cpu::machine_for("", "", llvm::CodeGenOptLevel::Less);
  kernel.entry.traits.barriers = true;
  cpu::forget_alignment(module);
  link_runtime(module, "check/runtime");
  link_runtime(module, "cpu/math");
  cpu::bind_operations(module);
  cpu::place_variables(module);
  cpu::add_entry(module, kernel.entry, {}, {});
  cpu::retarget(module, *machine,
                {msl::cpu_entry_symbol, __rt::hooks_symbol, __rt::frames_symbol,
                 __rt::variables_symbol});
  cpu::inline_runtime(module);
  cpu::expand_bfloat(module);

  // Time goes to the hooks, so unrolling and vectorising would gain nothing.
  run_llvm_passes(module,
                  "function(sroa,early-cse,simplifycfg,"
                  "instcombine<no-verify-fixpoint>,simplifycfg),globaldce",
                  machine.get());
  cpu::define_switch(module);
  if (job.as_text) {
    std::string text;
    llvm::raw_string_ostream(text) << module;
    return text;
  }
  const cpu::Library library = cpu::emit_library(module, *machine);
  cpu::check_stack(kernel.entry.name, library.stack_bytes, max_stack_bytes);
  const msl::CpuHeader header = {.stack_bytes = library.stack_bytes};
  return std::string(reinterpret_cast<const char*>(&header), sizeof(header)) +
         library.bytes;
}

}  // namespace metalloid::compiler::check
