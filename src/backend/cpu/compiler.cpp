#include "backend/cpu/compiler.h"

#include <limits>

#include "backend/cpu/machine.h"
#include "compiler/cpu_binary.h"

namespace metalloid::backend::cpu {
namespace {

/// Only a loop has a use for these facts, so fibers need one variant.
Variant likeliest(const msl::Entry& entry) {
  const msl::EntryTraits& traits = entry.traits;
  Variant variant;
  variant.copies_references = !needs_fibers(traits);
  variant.is_distinct =
      !needs_fibers(traits) && !traits.atomics && !traits.volatile_accesses;
  return variant;
}

}  // namespace

std::string NativeCompiler::identity() const {
  static const std::string identity = "cpu " + processor_identity();
  return identity;
}

Variant NativeCompiler::likeliest_variant(const msl::Entry& entry) const {
  return likeliest(entry);
}

Binary NativeCompiler::compile(const KernelSource& source,
                               const Variant& variant) const {
  return source.generate({.variant = variant});
}

Variant variant_for(const msl::Entry& entry, const Launch& launch) {
  Variant variant = likeliest(entry);
  if (needs_fibers(entry.traits)) {
    return variant;
  }
  variant.is_distinct = variant.is_distinct && launch.is_distinct;
  variant.is_wide =
      launch.plan.threads.x > std::numeric_limits<uint32_t>::max();
  for (size_t index = 0; index < entry.parameters.size(); ++index) {
    const msl::EntryParameter& parameter = entry.parameters[index];
    if (is_constant_reference(parameter) &&
        launch.bindings[index].size_bytes > parameter.type.size_bytes) {
      variant.copies_references = false;
    }
  }
  return variant;
}

std::string translate(const KernelSource& source) {
  return source.generate({.variant = likeliest(source.entry), .as_text = true});
}

}  // namespace metalloid::backend::cpu
