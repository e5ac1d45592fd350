#pragma once

#include <string>

#include "backend/backend.h"

namespace metalloid::backend::cpu {

/// Whether its threads may wait for each other.
inline bool waits(const msl::EntryTraits& traits) {
  return traits.barriers || traits.simd_operations || traits.simdgroup_matrices;
}

/// Whether a unit of its work is a group. If not, it is a thread.
inline bool runs_by_group(const msl::EntryTraits& traits) {
  return waits(traits) || traits.sees_groups();
}

/// Whether METALLOID_CPU_PASS asks for plain variants.
bool is_pass_off();

Variant likeliest_variant(const msl::Entry& entry, bool is_plain);
Variant variant_for(const msl::Entry& entry, const Signature& signature,
                    const Launch& launch, bool is_plain);

/// What follows the lowered kernel, and comes before its entry point.
std::string signature_table();

/// The parameters and body of a function that runs one thread of the kernel.
std::string thread_function(const msl::Entry& entry);

struct Translated {
  /// A whole C++ file, which exports `void __metalloid_run(const __rt::Work&)`.
  std::string text;

  /// The loop pass wrote it, on presumptions that its compile must confirm.
  bool is_rewritten = false;
};

Translated translate(const KernelSource& source, const Variant& variant);

/// The kernel as it was written: on fibers if it waits, for the reason given.
std::string translate_plainly(const KernelSource& source,
                              const Variant& variant, std::string_view why);

}  // namespace metalloid::backend::cpu
