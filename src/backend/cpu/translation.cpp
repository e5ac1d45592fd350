#include "backend/cpu/translation.h"

#include <algorithm>
#include <limits>

#include "backend/entry_text.h"
#include "base/environment.h"
#include "base/format.h"

namespace metalloid::backend::cpu {
namespace {

constexpr std::string_view exported =
    "extern \"C\" __attribute__((visibility(\"default\")))";

// prelude/cpu/crew.h relies on this bound.
constexpr uint64_t large_count = (uint64_t{1} << 31) - (uint64_t{1} << 24);

bool may_be_loops(const msl::Entry& entry, const Variant& variant) {
  return !waits(entry.traits) ||
         !(variant.is_plain || entry.traits.simdgroup_matrices);
}

std::string fiber_entry(const msl::Entry& entry) {
  return formatted(
      "static void __thread_body{}{} void __metalloid_run(const __rt::Work& "
      "work) {{\n  __rt::run_fibers(work, "
      "__rt::lane_main<__thread_body>);\n}}\n",
      thread_function(entry), exported);
}

/// Compilers heed __restrict on parameters only, so the loop has a function of
/// its own, which must not be inlined.
std::string loop_entry(const msl::Entry& entry, const Variant& variant,
                       std::string_view loop) {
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
      "{{\n{}  __rt::{}(work, [=](const __rt::Place& place) "
      "__attribute__((always_inline)) {{\n    {}  }});\n}}\n"
      "static void __start(const __rt::Work& work) {{\n  __loop(work{});\n}}\n"
      "{} void __metalloid_run(const __rt::Work& work) {{\n  {}(work);\n}}\n",
      parameters, locals, loop, kernel_call(entry), arguments, exported,
      waits(entry.traits) ? "__rt::run_on_own_stack<__start>" : "__start");
}

struct Parts {
  bool uses_fibers = false;
  std::string more_prelude;
  std::string lowered;
  std::string entry_point;
  std::string method;
};

std::string assemble(const Parts& parts, const Variant& variant) {
  std::string text = formatted(
      "namespace __rt {{ constexpr bool uses_fibers = {}, is_large = {}; "
      "using Counter = unsigned {}; }}",
      parts.uses_fibers, variant.is_large, variant.is_wide ? "long" : "int");
  text += parts.uses_fibers ? "" : "\n#define __RT_HAS_NO_FIBERS";
  text += prelude_text({"entry/geometry.h", "entry/place.h", "cpu/work.h",
                        "cpu/memory.h", "cpu/loops.h", "cpu/switch.h",
                        "cpu/fibers.h", "cpu/flow.h", "cpu/unchecked.h",
                        "cpu/initializer_list.h"});
  // With internal linkage the kernel is compiled once, inside its caller.
  text +=
      formatted("{}namespace {{\n{}\n}}", parts.more_prelude, parts.lowered);
  text += signature_table();
  // As numbers, since it holds the name of the user's file.
  std::string method;
  for (const unsigned char byte : parts.method) {
    method += formatted("{},", unsigned{byte});
  }
  return text +
         formatted(
             "{0} const bool __metalloid_uses_fibers = {1};\n"
             "{0} const unsigned char __metalloid_method[] = {{{2}0}};\n{3}",
             exported, parts.uses_fibers, method, parts.entry_point);
}

}  // namespace

std::string signature_table() {
  return formatted(
      "{}{}__attribute__((used)) static constexpr auto __metalloid_signature "
      "=\n    __rt::signature_of(__rt::Parameters());\n",
      prelude_text({"entry/signature.h"}), entry_point_line);
}

std::string thread_function(const msl::Entry& entry) {
  std::string text = "(void* const* arguments, const __rt::Place& place) {\n";
  for (size_t index = 0; index < entry.parameters.size(); ++index) {
    if (!entry.parameters[index].built_in) {
      text += formatted("  auto* p{0} = (__rt::Element<{0}>*)arguments[{0}];\n",
                        index);
    }
  }
  return formatted("{}  {}}}\n", text, kernel_call(entry));
}

Variant likeliest_variant(const msl::Entry& entry, bool is_plain) {
  Variant variant = {.is_plain = is_plain};
  const bool is_loop = may_be_loops(entry, variant);
  variant.is_distinct =
      is_loop && !entry.traits.atomics && !entry.traits.volatile_accesses;
  variant.copies_references = is_loop;
  return variant;
}

bool is_pass_off() { return environment_variable("METALLOID_CPU_PASS") == "0"; }

Variant variant_for(const msl::Entry& entry, const Signature& signature,
                    const Launch& launch, bool is_plain) {
  Variant variant = likeliest_variant(entry, is_plain);
  if (!may_be_loops(entry, variant)) {
    return variant;
  }
  variant.is_distinct = variant.is_distinct && launch.is_distinct;
  variant.is_wide =
      launch.plan.threads.x > std::numeric_limits<uint32_t>::max();
  variant.is_large =
      launch.plan.threads.x >= large_count ||
      std::ranges::any_of(launch.bindings, [](const Binding& binding) {
        return binding.size_bytes >= large_count;
      });
  for (size_t index = 0; index < entry.parameters.size(); ++index) {
    if (is_constant_reference(entry.parameters[index]) &&
        launch.bindings[index].size_bytes >
            signature.parameters[index].size_bytes) {
      variant.copies_references = false;
    }
  }
  return variant;
}

Translated translate(const KernelSource& source, const Variant& variant) {
  const msl::Entry& entry = source.entry;
  msl::LoopForm form = {.account = "METALLOID_CPU_PASS is 0"};
  if (!variant.is_plain) {
    form = source.module->lower_to_loops(entry.name, source.constants);
  }
  if (form.text.empty()) {
    return {translate_plainly(source, variant, form.account)};
  }
  const std::string loop =
      formatted("for_each_crew<{}>", runs_by_group(entry.traits));
  return {assemble(
              {.more_prelude = waits(entry.traits)
                                   ? prelude_text({"cpu/crew.h", "cpu/split.h"})
                                   : prelude_text({"cpu/crew.h"}),
               .lowered = std::move(form.text),
               .entry_point = loop_entry(entry, variant, loop),
               .method = std::move(form.account)},
              variant),
          true};
}

std::string translate_plainly(const KernelSource& source,
                              const Variant& variant, std::string_view why) {
  const msl::Entry& entry = source.entry;
  Parts parts = {.uses_fibers = waits(entry.traits),
                 .lowered = source.module->lower(entry.name, source.constants,
                                                 Target::cpu)};
  if (parts.uses_fibers) {
    parts.entry_point = fiber_entry(entry);
    parts.method = formatted("on fibers, since {}", why);
  } else {
    parts.entry_point = loop_entry(
        entry, variant,
        runs_by_group(entry.traits) ? "for_each_group" : "for_each_thread");
    parts.method = msl::one_loop_account;
  }
  return assemble(parts, variant);
}

}  // namespace metalloid::backend::cpu
