#include "compiler/check/pipeline.h"

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/check/source/mark_source.h"
#include "compiler/checked_binary.h"
#include "compiler/cpu/emit.h"
#include "compiler/cpu/passes.h"
#include "compiler/frontend/frontend.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/pipeline.h"
#include "compiler/passes/spins/mark_spins.h"
#include "compiler/passes/toolbox.h"
#include "prelude/check/interface.h"

namespace metalloid::compiler::check {
namespace {

// No two variables share their place, so this is more than a launch allows.
constexpr uint64_t max_stack_bytes = uint64_t{8} << 20;

void add_variables(Kernel& kernel, SourceFacts& facts) {
  for (const VariableFacts& variable : facts.variables) {
    add_variable(*kernel.module, variable);
  }
  llvm::Argument* address = kernel.function().arg_begin();
  for (const msl::EntryParameter& parameter : kernel.entry.parameters) {
    if (parameter.built_in) {
      continue;
    }
    const std::string& bits = facts.parameter_bits[parameter.name];
    const __rt::Row row = add_variable(
        *kernel.module,
        {.name = parameter.name,
         .role = is_host_sized_memory(parameter) ? __rt::Role::threadgroup
                 : parameter.type.is_const       ? __rt::Role::const_buffer
                                                 : __rt::Role::buffer,
         .value_bits = bits.size() == parameter.type.size_bytes ? bits : "",
         .parameter = address->getArgNo() + 1});
    address++->addAttr(llvm::Attribute::get(*kernel.context, row_attribute,
                                            std::to_string(row)));
  }
}

Kernel emit_marked(const msl::SourceInput& input, const std::string& name,
                   const Constants& constants) {
  SourceFacts facts;
  const auto mark = [&](clang::Sema& sema, clang::FunctionDecl& function) {
    mark_variables(sema, function, facts);
    mark_operations(sema, function);
  };
  Kernel kernel = emit_kernel(input, name, constants,
                              {.is_for_checker = true, .prepare = mark});
  add_variables(kernel, facts);
  return kernel;
}

void instrument(Kernel& kernel) {
  llvm::Module& module = *kernel.module;

  // These see the user's arithmetic, before it has MSL's results and before it
  // is mixed with the library's. They add calls but no branches, so the active
  // lanes stay as they are. The second takes away the signs that the first
  // reads.
  mark_wraps(module);
  check_arithmetic(module);
  check_indices(module);
  narrow_swizzles(module);
  declare_locals(module);
  hide_library(module);

  make_neutral(kernel, /*keeps_accesses=*/true);
  fold_copies(module);
  drop_safe_parts(module);
  fold_copies(module);

  // Now that all is inlined, most pointers show where they come from. The
  // first three need the code without the hooks of those after them.
  describe_atomics(module);
  mark_spins(module);
  kernel.entry.traits.spins = !calls_of(module, operation::spin).empty();
  note_loops(module);
  pass_through_memory(module);
  move_variables(module);
  follow_wraps(module);

  // The second finds each access's hook right before it. What it sends with a
  // collective comes before the wait that the third adds.
  check_accesses(module);
  follow_undefined(module);
  follow_threads(module);
  place_locals(module);
  define_variables(module);
  number_sites(module);
}

}  // namespace

std::string generate(const msl::SourceInput& input, const std::string& name,
                     const Constants& constants, const msl::Job& job) {
  Kernel kernel = emit_marked(input, name, constants);
  instrument(kernel);

  // From here on it is a CPU kernel that runs group by group.
  llvm::Module& module = *kernel.module;
  const auto machine = cpu::machine_for("", "", llvm::CodeGenOptLevel::Less);
  const uint64_t frame_bytes =
      llvm::cast<llvm::ConstantInt>(
          calls_of(module, "__check_begin").front()->getArgOperand(1))
          ->getZExtValue();
  cpu::check_stack(kernel.entry.name, frame_bytes, max_stack_bytes);
  kernel.entry.traits.group_relative_built_ins = true;
  cpu::forget_alignment(module);
  link_runtime(module, "check/runtime");
  link_runtime(module, "cpu/math");
  cpu::bind_operations(module);
  cpu::place_variables(module);
  cpu::add_entry(module, kernel.entry, {.is_wide = true},
                 {.takes_turns = needs_fibers(kernel.entry.traits)});
  cpu::retarget(module, *machine,
                {msl::cpu_entry_symbol, __rt::hooks_symbol, __rt::frames_symbol,
                 __rt::variables_symbol});
  cpu::inline_runtime(module);
  cpu::expand_bfloat(module);

  // Time goes to the hooks, so unrolling and vectorising would gain nothing.
  run_llvm_passes(module,
                  "function(sroa,adce,early-cse,simplifycfg,"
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
  const msl::CheckedHeader header = {library.stack_bytes, kernel.entry.traits};
  return std::string(reinterpret_cast<const char*>(&header), sizeof(header)) +
         library.bytes;
}

}  // namespace metalloid::compiler::check
