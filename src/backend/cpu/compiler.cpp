#include "backend/cpu/compiler.h"

#include <algorithm>
#include <limits>

#include "backend/cpu/machine.h"
#include "base/environment.h"
#include "compiler/cpu_binary.h"

namespace metalloid::backend::cpu {
namespace {

// With fewer threads side by side, a vector is slower than a loop.
constexpr uint64_t min_row_threads = 4;

/// Empty for this one.
std::string processor() {
  return environment_variable("METALLOID_PROCESSOR").value_or("");
}

/// Fibers have no use for any of these facts, and so need one variant.
bool is_on_fibers(const msl::Entry& entry, const Variant& variant) {
  return needs_fibers(entry.traits) &&
         (variant.uses_fibers ||
          evident_obstacle(entry) != msl::VectorObstacle::none);
}

Variant likeliest(const msl::Entry& entry) {
  const msl::EntryTraits& traits = entry.traits;
  Variant variant;
  variant.uses_fibers = forbids_vectors();
  if (!is_on_fibers(entry, variant)) {
    variant.copies_references = !traits.barriers;
    variant.is_distinct = !traits.atomics && !traits.volatile_accesses;
    variant.has_whole_simdgroups = waits(traits);
  }
  return variant;
}

/// Says how a group's threads fall into vectors, in as few variants as keep
/// their addresses plain.
void describe_groups(const Plan& plan, Variant& variant) {
  const Size3& size = plan.block_size;
  const Size3 rest = {plan.threads.x % size.x, plan.threads.y % size.y,
                      plan.threads.z % size.z};
  for (const uint64_t x : {size.x, rest.x}) {
    for (const uint64_t y : {size.y, rest.y}) {
      for (const uint64_t z : {size.z, rest.z}) {
        variant.has_whole_simdgroups &= x * y * z % 32 == 0;
      }
    }
  }
  const bool is_one_row = size.y * size.z == 1;
  if (size.x % 32 == 0 && (is_one_row || rest.x % 32 == 0)) {
    return;
  }
  if (!is_one_row && size.x % 4 == 0 && rest.x == 0 &&
      (size.z == 1 || rest.y == 0)) {
    variant.group_size = {static_cast<uint16_t>(size.x),
                          static_cast<uint16_t>(size.y),
                          static_cast<uint16_t>(size.z)};
  } else {
    variant.computes_numbering = true;
  }
}

}  // namespace

bool forbids_vectors() {
  return environment_variable("METALLOID_CPU_PASS") == "0";
}

std::string NativeCompiler::identity() const {
  static const std::string identity = "cpu " + processor_identity();
  return identity + processor();
}

Variant NativeCompiler::likeliest_variant(const msl::Entry& entry) const {
  return likeliest(entry);
}

Binary NativeCompiler::compile(const KernelSource& source,
                               const Variant& variant) const {
  return source.generate({.variant = variant, .processor = processor()});
}

Variant variant_for(const msl::Entry& entry, const Launch& launch) {
  Variant variant = likeliest(entry);
  if (is_on_fibers(entry, variant)) {
    return variant;
  }
  const Plan& plan = launch.plan;
  variant.is_distinct = variant.is_distinct && launch.is_distinct;
  variant.is_wide = std::max({plan.threads.x, plan.threads.y, plan.threads.z}) >
                    std::numeric_limits<uint32_t>::max();
  for (size_t index = 0; index < entry.parameters.size(); ++index) {
    const msl::EntryParameter& parameter = entry.parameters[index];
    if (is_constant_reference(parameter) &&
        launch.bindings[index].size_bytes > parameter.type.size_bytes) {
      variant.copies_references = false;
    }
  }
  if (variant.uses_fibers ||
      evident_obstacle(entry) != msl::VectorObstacle::none) {
    return variant;
  }
  const Size3& size = plan.block_size;
  const bool is_by_group = runs_by_group(entry.traits);
  // A launch that is tiny altogether is not worth another compile.
  variant.uses_fibers =
      !waits(entry.traits) && plan.total_threads >= min_row_threads &&
      (is_by_group ? size.x * size.y * size.z : plan.threads.x) <
          min_row_threads;
  if (is_by_group && !variant.uses_fibers) {
    describe_groups(plan, variant);
  }
  return variant;
}

std::string translate(const KernelSource& source) {
  return source.generate({.variant = likeliest(source.entry),
                          .as_text = true,
                          .processor = processor()});
}

}  // namespace metalloid::backend::cpu
