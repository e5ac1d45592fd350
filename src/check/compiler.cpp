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
std::vector<std::string> checking_flags(bool is_by_clang) {
  if (is_by_clang) {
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

std::string translate(const backend::KernelSource& source,
                      Rewriting rewriting) {
  const msl::Entry& entry = source.entry;
  std::string text = "namespace __rt { constexpr bool uses_fibers = true; }";
  text += backend::prelude_text(
      {"entry/geometry.h", "entry/place.h", "cpu/work.h", "check/interface.h",
       "check/sanitizers.h", "check/runtime.h", "check/arithmetic.h"});
  // A site has callers only where it is inlined, and Clang's `flatten` goes
  // one call deep.
  const bool is_for_clang = rewriting == Rewriting::accesses;
  if (is_for_clang) {
    text += backend::prelude_text({"check/accesses.h"}) +
            "\n#pragma clang attribute push(__attribute__((always_inline)), "
            "apply_to = function)\n";
  }
  text += backend::prelude_text(
      {"cpu/flow.h", "cpu/initializer_list.h", "check/end.h"});
  text += formatted(
      "namespace {{\n{}\n}}",
      source.module->lower(entry.name, source.constants, Target::cpu));
  text += is_for_clang ? "\n#pragma clang attribute pop\n" : "";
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
  const bool is_by_clang = is_clang();
  const std::vector<std::string> flags = checking_flags(is_by_clang);
  const auto compile_with = [&](Rewriting rewriting) {
    const std::string text =
        instrument(translate(source, rewriting), rewriting);
    return cpu::compile_text(source, text, flags) +
           static_cast<char>(is_by_clang) + static_cast<char>(rewriting);
  };
  for (const Rewriting fuller :
       {Rewriting::accesses, Rewriting::arithmetic, Rewriting::statements}) {
    if (fuller == Rewriting::accesses && !is_by_clang) {
      continue;
    }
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
