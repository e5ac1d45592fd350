#include "backend/cpu/translation.h"

#include <limits>

#include "backend/entry_text.h"
#include "base/format.h"

namespace metalloid::backend::cpu {
namespace {

constexpr std::string_view exported =
    "extern \"C\" __attribute__((visibility(\"default\")))";

std::string fiber_entry(const msl::Entry& entry) {
  std::string text =
      "static void __thread_body(void* const* arguments, "
      "const __rt::Place& place) {\n";
  for (size_t index = 0; index < entry.parameters.size(); ++index) {
    if (!entry.parameters[index].built_in) {
      text += formatted("  auto* p{0} = (__rt::Element<{0}>*)arguments[{0}];\n",
                        index);
    }
  }
  return text + formatted(
                    "  {}}}\n{} void __metalloid_run(const __rt::Work& work) "
                    "{{\n  __rt::run_fibers(work, "
                    "__rt::lane_main<__thread_body>);\n}}\n",
                    kernel_call(entry), exported);
}

/// Compilers heed __restrict on parameters only, so the loop has a function of
/// its own, which must not be inlined.
std::string loop_entry(const msl::Entry& entry, const Variant& variant) {
  std::string parameters;
  std::string arguments;
  std::string locals;
  for (size_t index = 0; index < entry.parameters.size(); ++index) {
    const msl::EntryParameter& parameter = entry.parameters[index];
    if (parameter.built_in) {
      continue;
    }
    const bool is_copied =
        variant.copies_references && is_constant_reference(parameter);
    parameters += formatted(",\n    __rt::Element<{0}>* {1}{2}{0}", index,
                            variant.is_distinct ? "__restrict " : "",
                            is_copied ? "source" : "p");
    arguments +=
        formatted(",\n      (__rt::Element<{0}>*)work.arguments[{0}]", index);
    if (is_copied) {
      locals += formatted(
          "  const __rt::LocalCopy<__rt::Element<{0}>> copy{0}(source{0});\n"
          "  auto* p{0} = copy{0}.address();\n",
          index);
    }
  }
  return formatted(
      "__attribute__((noinline)) static void __loop(const __rt::Work& work{}) "
      "{{\n{}  __rt::{}<__rt::{}>(work, [=](const __rt::Place& place) "
      "__attribute__((always_inline)) {{\n    {}  }});\n}}\n"
      "{} void __metalloid_run(const __rt::Work& work) {{\n"
      "  __loop(work{});\n}}\n",
      parameters, locals,
      runs_by_group(entry.traits) ? "for_each_group" : "for_each_thread",
      variant.is_wide ? "u64" : "u32", kernel_call(entry), exported, arguments);
}

}  // namespace

Variant likeliest_variant(const msl::Entry& entry) {
  const bool is_loop = !uses_fibers(entry.traits);
  return {.is_distinct = is_loop && !entry.traits.atomics &&
                         !entry.traits.volatile_accesses,
          .copies_references = is_loop};
}

Variant variant_for(const msl::Entry& entry, const Signature& signature,
                    const Launch& launch) {
  Variant variant = likeliest_variant(entry);
  if (uses_fibers(entry.traits)) {
    return variant;
  }
  variant.is_distinct = variant.is_distinct && launch.is_distinct;
  variant.is_wide =
      launch.plan.threads.x > std::numeric_limits<uint32_t>::max();
  for (size_t index = 0; index < entry.parameters.size(); ++index) {
    if (is_constant_reference(entry.parameters[index]) &&
        launch.bindings[index].size_bytes >
            signature.parameters[index].size_bytes) {
      variant.copies_references = false;
    }
  }
  return variant;
}

std::string translate(const KernelSource& source, const Variant& variant) {
  const msl::Entry& entry = source.entry;
  const bool has_fibers = uses_fibers(entry.traits);
  std::string text = formatted(
      "namespace __rt {{ constexpr bool uses_fibers = {}; }}", has_fibers);
  text += prelude_text({"entry/geometry.h", "entry/place.h", "cpu/work.h",
                        "cpu/memory.h", "cpu/loops.h", "cpu/switch.h",
                        "cpu/fibers.h", "cpu/flow.h", "cpu/unchecked.h"});
  // With internal linkage the kernel is compiled once, inside its caller.
  text += formatted(
      "namespace {{\n{}\n}}",
      source.module->lower(entry.name, source.constants, Target::cpu));
  text += prelude_text({"entry/signature.h"});
  text += entry_point_line;
  text +=
      "__attribute__((used)) static constexpr auto __metalloid_signature =\n"
      "    __rt::signature_of(__rt::Parameters());\n";
  return text + (has_fibers ? fiber_entry(entry) : loop_entry(entry, variant));
}

}  // namespace metalloid::backend::cpu
