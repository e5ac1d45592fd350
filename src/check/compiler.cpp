#include "check/compiler.h"

#include "backend/cpu/compiler.h"
#include "backend/cpu/translation.h"
#include "backend/entry_text.h"
#include "base/format.h"
#include "base/log.h"
#include "base/process.h"
#include "check/instrument.h"
#include "metalloid/error.h"

namespace metalloid::check {
namespace {

namespace cpu = backend::cpu;

bool is_clang() {
  return run_process({cpu::find_compiler(), "--version"},
                     std::chrono::minutes(1))
             .output.find("clang") != std::string::npos;
}

/// An optimiser drops accesses whose results are unused, and copies barriers.
std::vector<std::string> checking_flags() {
  if (is_clang()) {
    return {"-O0",
            "-gline-tables-only",
            "-gdwarf-4",
            "-fno-sanitize-link-runtime",
            "-fsanitize=thread,array-bounds",
            "-fsanitize=signed-integer-overflow,float-cast-overflow",
            "-mllvm",
            "-tsan-instrument-func-entry-exit=0",
            "-mllvm",
            "-tsan-instrument-read-before-write"};
  }
  return {"-O1",
          "-g1",
          "-fsanitize=thread,bounds-strict,object-size",
          "-fsanitize=signed-integer-overflow,float-cast-overflow",
          "--param=tsan-instrument-func-entry-exit=0",
          "-fno-tree-sink",
          "-fno-tree-dce",
          "-fno-tree-dse",
          "-fno-tree-loop-im",
          "-fno-tree-dominator-opts",
          "-fno-thread-jumps",
          "-fno-finite-loops",
          "-fno-aggressive-loop-optimizations",
          "-fno-delete-null-pointer-checks",
          "-fno-optimize-sibling-calls"};
}

std::string translate(const backend::KernelSource& source) {
  const msl::Entry& entry = source.entry;
  std::string text = "namespace __rt { constexpr bool uses_fibers = true; }";
  text += backend::prelude_text(
      {"entry/geometry.h", "entry/place.h", "cpu/work.h", "check/interface.h",
       "check/sanitizers.h", "check/runtime.h", "check/arithmetic.h",
       "cpu/flow.h", "cpu/initializer_list.h", "check/end.h"});
  text += formatted(
      "namespace {{\n{}\n}}",
      source.module->lower(entry.name, source.constants, Target::cpu));
  text += cpu::signature_table();
  text +=
      "extern \"C\" __attribute__((visibility(\"default\"), flatten)) void\n"
      "__metalloid_thread";
  return text + cpu::thread_function(entry);
}

}  // namespace

std::string Compiler::identity() const {
  return "checked " + cpu::SystemCompiler().identity();
}

backend::Variant Compiler::likeliest_variant(const msl::Entry&) const {
  return {};
}

backend::Binary Compiler::compile(const backend::KernelSource& source,
                                  const backend::Variant& /*variant*/) const {
  const std::string text = translate(source);
  const std::vector<std::string> flags = checking_flags();
  const auto compile_with = [&](Rewriting rewriting) {
    return cpu::compile_text(source, instrument(text, rewriting), flags) +
           static_cast<char>(rewriting);
  };
  for (const Rewriting fuller :
       {Rewriting::arithmetic, Rewriting::statements}) {
    try {
      return compile_with(fuller);
    } catch (const CompileError& error) {
      log_line("checking '{}' with less rewriting, after: {}",
               source.entry.name, error.what());
    }
  }
  return compile_with(Rewriting::file_names);
}

}  // namespace metalloid::check
