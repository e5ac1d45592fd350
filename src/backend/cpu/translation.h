#pragma once

#include <string>

#include "backend/backend.h"

namespace metalloid::backend::cpu {

/// Whether its threads may wait for each other.
inline bool uses_fibers(const msl::EntryTraits& traits) {
  return traits.barriers || traits.simd_operations || traits.simdgroup_matrices;
}

/// Whether a unit of its work is a group. If not, it is a thread.
inline bool runs_by_group(const msl::EntryTraits& traits) {
  return uses_fibers(traits) || traits.sees_groups();
}

Variant likeliest_variant(const msl::Entry& entry);
Variant variant_for(const msl::Entry& entry, const Signature& signature,
                    const Launch& launch);

/// A whole C++ file, which exports `void __metalloid_run(const __rt::Work&)`.
std::string translate(const KernelSource& source, const Variant& variant);

}  // namespace metalloid::backend::cpu
